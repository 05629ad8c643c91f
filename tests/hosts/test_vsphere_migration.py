"""End to end, with govmomi's simulator, the labeller and the scheduler."""

import os
import ssl
import subprocess
from pathlib import Path
from uuid import UUID

import pytest
from pyVim.connect import SmartConnect
from pyVmomi import vim

from scheduler.sandbox.manifests import pod, replica_set, replicas_of
from scheduler.sandbox.processes import Process, free_port
from tests.hosts.labeller import virtual_node, wait_for_hosts
from tests.support.pods import wait_until_bound

pytestmark = pytest.mark.debian

PASSWORD = "vcenter-password"


class VCenter:
    def __init__(self, cluster, program):
        address = f"127.0.0.1:{free_port()}"
        command = [program, address, cluster.certificate_file, cluster.key_file, "reader", PASSWORD]
        self.environment = {"VSPHERE_SERVER": address, "VSPHERE_USERNAME": "reader", "VSPHERE_PASSWORD": PASSWORD}
        # The simulator keeps its datastore in a temporary folder.
        scratch = {"TMPDIR": str(cluster.workspace.directory)}
        Process(
            cluster.workspace, "vcsim", command, lambda: cluster.answers(f"https://{address}/about"), scratch
        ).start()
        tls = ssl.create_default_context(cafile=cluster.ca_file)
        content = SmartConnect(host=address, user="reader", pwd=PASSWORD, sslContext=tls).RetrieveContent()
        self.machines, self.hosts = (
            list(content.viewManager.CreateContainerView(content.rootFolder, [kind], True).view)
            for kind in (vim.VirtualMachine, vim.HostSystem)
        )

    def relocate(self, machine, host):
        machine.RelocateVM_Task(vim.vm.RelocateSpec(host=host))


@pytest.fixture(scope="session")
def vcsim(tmp_path_factory):
    program = tmp_path_factory.mktemp("vcsim") / "vcsim"
    debian_sources = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "CGO_ENABLED": "0"}
    command = ["go", "build", "-o", program, Path(__file__).with_name("vcsim.go")]
    subprocess.run(command, env=os.environ | debian_sources, check=True)
    return program


def test_the_label_follows_a_relocation_and_the_next_replica_follows_the_label(
    cluster, vcsim, start_labeller, start_ballast
):
    vcenter = VCenter(cluster, vcsim)
    (a, b, c), (first, second, third) = vcenter.machines, vcenter.hosts
    for machine, host in ((a, first), (b, first), (c, second)):
        vcenter.relocate(machine, host)
    # Without the relocation, c would win: it is alone on its host, and roomier.
    cluster.create_many(
        [
            virtual_node("a", provider_id=f"vsphere://{a.config.uuid}"),
            virtual_node("b", uuid=b.config.uuid.upper(), cpu=1, memory="1Gi"),
            virtual_node("c", uuid=str(UUID(bytes=UUID(c.config.uuid).bytes_le)), cpu=64, memory="256Gi"),
        ]
    )
    flags = ("--provider=vsphere", f"--ca-bundle={cluster.ca_file}", "--interval=0.5")
    labeller = start_labeller(*flags, environment=vcenter.environment)
    wait_for_hosts(cluster, {"a": first.name, "b": first.name, "c": second.name})

    start_ballast()
    running, before, after = replicas_of(cluster.create(replica_set("web", 3)))
    running["spec"] = {**running["spec"], "nodeName": "a"}
    cluster.create(running)
    cluster.create(before)
    assert wait_until_bound(cluster, "web-1") == "c"
    cluster.delete("Pod", "web-1")

    vcenter.relocate(b, third)
    vcenter.relocate(c, first)
    wait_for_hosts(cluster, {"a": first.name, "b": third.name, "c": first.name})
    wait_until_nodes_are_seen(cluster)
    cluster.create(after)
    assert wait_until_bound(cluster, "web-2") == "b"

    assert labeller.stop() == 0
    assert PASSWORD not in labeller.log()


def wait_until_nodes_are_seen(cluster):
    """Watches of pods and of nodes keep no order between them, so bind a pod that needs a later change to a node."""
    cluster.patch("Node", "a", {"metadata": {"labels": {"seen": "yes"}}})
    cluster.create(pod("probe", spec={"nodeSelector": {"seen": "yes"}}))
    wait_until_bound(cluster, "probe")
