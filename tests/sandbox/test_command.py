import contextlib
import json
import re
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import psutil
import pytest

from scheduler.sandbox.manifests import GPU, HOST_LABEL, ZONE_LABEL
from scheduler.sandbox.waiting import wait_for

SANDBOX = [sys.executable, "-m", "scheduler", "sandbox"]


@contextlib.contextmanager
def sandbox_command(*flags):
    """The running command, and the `export` lines that it printed."""
    with subprocess.Popen([*SANDBOX, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        try:
            exports = ""
            while "Ctrl-C" not in (line := command.stdout.readline()):
                assert line, command.stderr.read()
                exports += line if "export" in line else ""
            yield command, exports
        finally:
            command.kill()


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_printed_lines_reach_nodes_of_the_chosen_shape():
    with sandbox_command("--hosts=3,1", "--zones=2", "--cpu=2", "--memory=4Gi", "--gpus=8") as (_, exports):
        nodes = json.loads(subprocess.check_output(["sh", "-c", f"{exports} kubectl get nodes -o json"]))["items"]
    places = Counter((node["metadata"]["labels"][HOST_LABEL], node["metadata"]["labels"][ZONE_LABEL]) for node in nodes)
    assert places == {("host-1", "zone-1"): 3, ("host-2", "zone-2"): 1}
    assert nodes[0]["status"]["allocatable"] == {"cpu": "2", "memory": "4Gi", "pods": "110", GPU: "8"}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_no_process_or_file_outlives_the_command(number, status):
    with sandbox_command() as (command, exports):
        children = psutil.Process(command.pid).children(recursive=True)
        assert {"etcd", "kube-apiserver", "kube-scheduler"} <= {child.name() for child in children}
        directory = Path(re.search("KUBECONFIG=(.*)", exports)[1]).parent
        command.send_signal(number)
        assert command.wait(60) == status
        wait_for(lambda: all(map(is_gone, children)), "the children to end")
        assert not directory.exists()
        assert "Traceback" not in command.stderr.read()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--hosts=three", "such as 14,10,6"),
        ("--hosts=4,0", "such as 14,10,6"),
        ("--hosts=9000,9000", "the most is 10,000"),
        ("--zones=4", "each zone needs a host"),
        ("--memory=32GB", "--memory"),
        ("--cpu=-1", "--cpu"),
    ],
)
def test_a_bad_shape_gets_one_line(flag, cause):
    result = subprocess.run([*SANDBOX, flag], capture_output=True, text=True, timeout=60)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2
    assert cause in line
