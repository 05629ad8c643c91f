from scheduler.sandbox.manifests import node
from scheduler.sandbox.waiting import wait_for

RACK = "example.com/rack"


def values(hosts):
    # A label of its own, so that other tests keep the hosts that the nodes started with.
    return {"provider": "static", "label": RACK, "hosts": hosts, "webhook": {"enabled": True}}


def label(of):
    return of["metadata"]["labels"].get(RACK)


def test_the_labeller_pod_labels_nodes_and_its_webhook_labels_a_new_one_as_it_is_created(cluster, release):
    release.install(labeller=values({"a": ["node-1"], "b": ["node-2", "new"]}))

    wait_for(lambda: [label(each) for each in cluster.list("Node")] == ["a", "b"], "both nodes to be labelled")
    wait_for(lambda: label(cluster.request("POST", "/api/v1/nodes", node("new"), dryRun="All")) == "b", "the webhook")


def test_an_upgrade_keeps_the_certificate_that_the_labeller_made(cluster, release):
    def ca_bundle():
        webhooks = cluster.get("MutatingWebhookConfiguration", "ballast-labeller")["webhooks"]
        return webhooks[0]["clientConfig"].get("caBundle")

    release.install(labeller=values({"a": ["node-1"], "b": ["node-2", "new"]}))
    before = wait_for(ca_bundle, "the labeller's certificate")

    release.install(labeller=values({"a": ["node-1", "node-2"]}))

    assert ca_bundle() == before


def test_every_provider_can_be_imported_in_the_labellers_image(release):
    release.install(labeller=values({"a": ["node-1", "node-2"]}))
    load = "from importlib.metadata import entry_points as e; print(*(p.name for p in e(group=%r) if p.load()))"

    loaded = release.run_in(release.pods("labeller")[0], "python3", "-c", load % "ballast.host_providers")

    assert {"aws", "gcp", "libvirt", "openstack", "proxmox", "vsphere"} <= set(loaded.split())
