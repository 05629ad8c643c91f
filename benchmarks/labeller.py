"""`python -m benchmarks.labeller`: how long 5,000 nodes take to label, and what the rounds after that write."""

import json
import sys
import time

import psutil

from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import HOST_LABEL, node
from scheduler.sandbox.processes import Process
from scheduler.sandbox.waiting import wait_for

HOSTS, NODES_PER_HOST = 250, 20
QUIET_SECONDS = 10  # Five rounds of the static provider.
# A kubelet lists its images, which makes up most of a Node's size.
IMAGES = [{"names": [f"registry.example.com/app-{n}@sha256:{n:064x}"], "sizeBytes": 10**8} for n in range(25)]


def main() -> None:
    layout = {f"esx-{host}": [f"vm-{host}-{vm}" for vm in range(NODES_PER_HOST)] for host in range(HOSTS)}
    expected = {name: host for host, names in layout.items() for name in names}
    with Sandbox() as sandbox:
        sandbox.create_many(node(name, status={"images": IMAGES}) for name in expected)
        hosts_file = sandbox.workspace.new_file("hosts.json", json.dumps(layout))
        flags = ["--provider=static", f"--hosts-file={hosts_file}", f"--kubeconfig={sandbox.kubeconfig}"]
        started = time.monotonic()
        labeller = Process(sandbox.workspace, "labeller", [sys.executable, "-m", "scheduler", "labeller", *flags])

        def patches() -> int:
            return labeller.log().count(" is on ")

        labeller.start()
        wait_for(lambda: patches() >= len(expected), "every node to be labelled", timeout=300, interval=0.2)
        seconds, written = time.monotonic() - started, patches()
        time.sleep(QUIET_SECONDS)
        found = {each["metadata"]["name"]: each["metadata"]["labels"].get(HOST_LABEL) for each in sandbox.list("Node")}
        if found != expected:
            sys.exit("some nodes have the wrong label")
        usage = psutil.Process(labeller.pid)
        print(f"{len(expected):,} nodes labelled {seconds:.1f} s after the start, with {written:,} patches")
        print(f"{patches() - written} patches in the next {QUIET_SECONDS} s")
        print(f"{sum(usage.cpu_times()[:2]):.1f} s of CPU, {usage.memory_info().rss / 2**20:.0f} MiB resident")


if __name__ == "__main__":
    main()
