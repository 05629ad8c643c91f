"""The chart's webhook configuration, aimed at loopback, with NodeRestriction on."""

import base64
import copy
import ssl

import pytest
from cryptography import x509

from scheduler.kube.certificate import self_signed
from scheduler.sandbox.manifests import HOST_LABEL, node
from scheduler.sandbox.processes import free_port
from scheduler.sandbox.waiting import wait_for
from tests.hosts.labeller import NAME, NAMESPACE, hosts, virtual_node
from tests.hosts.proxmox_stub import ProxmoxStub, uuid_of

KIND = "MutatingWebhookConfiguration"

FAULTY_PROVIDER = """
from scheduler.hosts import Inventory, Provider

class Faulty(Provider, Inventory):
    def inventory(self):
        return self

    def locate(self, node):
        raise RuntimeError("a fault in the provider")
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def configuration(labeller_chart, port):
    configuration = copy.deepcopy(next(each for each in labeller_chart if each["kind"] == KIND))
    (webhook,) = configuration["webhooks"]
    webhook["clientConfig"] = {"url": f"https://127.0.0.1:{port}{webhook['clientConfig']['service']['path']}"}
    return configuration


def register(cluster, manifest, **query):
    """Create a Node as its kubelet would, and return the host in the API server's answer."""
    kubelet = cluster.as_user(f"system:node:{manifest['metadata']['name']}", ["system:nodes"])
    return kubelet.request("POST", "/api/v1/nodes", manifest, **query)["metadata"].get("labels", {}).get(HOST_LABEL)


def wait_until_it_labels(cluster, name):
    wait_for(lambda: register(cluster, node(name), dryRun="All"), "the webhook to be called")


def be_patient(configuration):
    """A busy machine may miss the chart's one second."""
    configuration["webhooks"][0]["timeoutSeconds"] = 30
    return configuration


def test_a_kubelets_node_arrives_labelled(cluster, start_labeller, hosts_file, configuration, port):
    hosts_file.write("esx-1: [a, forged, bare]")
    cluster.create(be_patient(configuration))
    start_labeller(*hosts_file.flags, f"--webhook-port={port}", f"--webhook-configuration={NAME}")
    wait_until_it_labels(cluster, "a")
    assert register(cluster, node("a")) == "esx-1"
    assert register(cluster, node("forged", host="elsewhere")) == "esx-1"
    assert register(cluster, {"metadata": {"name": "bare"}}) == "esx-1"
    assert register(cluster, node("unknown")) is None


def mount(directory, version, certificate, key):
    """As the kubelet updates a Secret's volume: the files are links through `..data`, which moves in one step."""
    (directory / version).mkdir(parents=True)
    for name, content in (("tls.crt", certificate), ("tls.key", key)):
        (directory / version / name).write_bytes(content)
        if not (directory / name).is_symlink():
            (directory / name).symlink_to(f"..data/{name}")
    (directory / "..data_tmp").symlink_to(version)
    (directory / "..data_tmp").replace(directory / "..data")


def test_a_rotated_certificate_is_served_at_once_and_a_broken_one_never(
    cluster, start_labeller, hosts_file, configuration, port, tmp_path
):
    def served():
        return ssl.get_server_certificate(("127.0.0.1", port)).encode()

    first, second, secret = self_signed(["127.0.0.1"]), self_signed(["127.0.0.1"]), tmp_path / "secret"
    mount(secret, "..1", *first)
    hosts_file.write("esx-1: [a]")
    labeller = start_labeller(*hosts_file.flags, f"--webhook-port={port}", f"--webhook-cert-dir={secret}")
    assert served() == first.certificate

    mount(secret, "..2", *second)
    assert served() == second.certificate
    mount(secret, "..3", first.certificate, second.key)
    assert served() == second.certificate
    assert labeller.metric("errors_total", operation="certificate") == 1

    configuration["webhooks"][0]["clientConfig"]["caBundle"] = base64.b64encode(second.certificate).decode()
    cluster.create(be_patient(configuration))
    wait_until_it_labels(cluster, "a")


def test_two_pods_share_the_ca_bundle_and_put_it_back_after_an_upgrade(
    cluster, start_labeller, hosts_file, labeller_chart
):
    def trusted():
        bundle = cluster.get(KIND, NAME)["webhooks"][0]["clientConfig"].get("caBundle")
        return set(x509.load_pem_x509_certificates(base64.b64decode(bundle))) if bundle else set()

    # As the chart has it, behind a Service. No Node is created here, so nothing calls it.
    configuration = cluster.create(next(each for each in labeller_chart if each["kind"] == KIND))
    hosts_file.write("esx-1: [a]")
    for _ in range(2):
        start_labeller(*hosts_file.flags, f"--webhook-port={free_port()}", f"--webhook-configuration={NAME}")
    published = trusted()
    names = [each.extensions.get_extension_for_class(x509.SubjectAlternativeName).value[0].value for each in published]
    assert names == [f"{NAME}.{NAMESPACE}.svc"] * 2
    cluster.patch(KIND, NAME, {"webhooks": configuration["webhooks"]})
    wait_for(lambda: trusted() == published, "the caBundle to be back")


def test_nodes_come_and_go_with_the_provider_or_the_labeller_down(
    cluster, start_labeller, serve, tls_files, configuration, port
):
    proxmox = serve(ProxmoxStub())
    proxmox.add(100, "a", "pve-1")
    configuration["webhooks"][0]["clientConfig"]["caBundle"] = base64.b64encode(
        tls_files.authority.read_bytes()
    ).decode()
    cluster.create(configuration)
    webhook = (f"--webhook-port={port}", f"--webhook-cert-dir={tls_files.key.parent}")
    flags = ("--provider=proxmox", f"--ca-bundle={tls_files.authority}", "--interval=0.2", *webhook)
    labeller = start_labeller(*flags, environment=proxmox.environment)
    wait_until_it_labels(cluster, "a")

    def lose_the_provider():
        proxmox.stop()
        labeller.wait_for_rounds(12)  # An inventory this old is no longer trusted.

    for failure in (lose_the_provider, labeller.freeze, labeller.kill):
        failure()
        assert register(cluster, virtual_node("a", uuid_of(100))) is None
        cluster.delete("Node", "a")
        assert hosts(cluster) == {}


def test_a_fault_in_another_packages_provider_refuses_no_node(cluster, start_labeller, configuration, port, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_PROVIDER)
    distribution = tmp_path / "faulty-1.dist-info"
    distribution.mkdir()
    (distribution / "METADATA").write_text("Name: faulty\nVersion: 1\n")
    (distribution / "entry_points.txt").write_text("[ballast.host_providers]\nfaulty = faulty:Faulty\n")
    cluster.create(be_patient(configuration))
    flags = ("--provider=faulty", f"--webhook-port={port}", f"--webhook-configuration={NAME}")
    labeller = start_labeller(*flags, environment={"PYTHONPATH": str(tmp_path)})

    def admitted_despite_the_fault():
        assert register(cluster, node("a"), dryRun="All") is None
        return labeller.metric("errors_total", operation="webhook")

    wait_for(admitted_despite_the_fault, "the webhook to be called")
