import re
import subprocess
import sys

import pytest

from scheduler.api import UserError, load_cluster
from scheduler.sandbox.manifests import node, pod, workload
from tests.analysis.asking import ROOT, running
from tests.support.rules import gang

GUIDE = (ROOT / "docs/python-api.md").read_text()
EXAMPLE = ROOT / "examples/autoscaler/scale_up.py"


@pytest.fixture
def load(file_of):
    return lambda *objects: load_cluster(file_of(objects))


def test_a_tried_pod_takes_room_until_it_is_undone(load):
    cluster, template = load(node("n", 2), running("old", "n", 1)), pod("web", 1)
    assert cluster.try_pod(template).node == "n"
    assert cluster.try_pod(template) == (None, "0/1 nodes are available: 1 Insufficient cpu.")
    cluster.add_node(node("new", 1))
    assert [each.node for each in cluster.try_pods([template] * 2)] == ["new", None]
    cluster.undo(4)
    assert (cluster.nodes(), cluster.try_pod(template).node) == (["n"], "n")


def test_pending_pods_come_in_the_schedulers_order_and_leave_the_list_once_placed(load):
    cluster = load(node("n"), pod("low"), pod("high", spec={"priority": 5}, scheduler="other"))
    assert [each.name for each in cluster.pending_pods()] == ["high", "low"]
    cluster.try_pod(cluster.pending_pods()[0])
    assert [each.name for each in cluster.pending_pods()] == ["low"]
    assert "Pods that ask for other are judged" in cluster.notes[0]


def test_a_removed_node_gives_back_the_pods_that_need_another(load):
    agent = running("agent", "a", owner=workload("DaemonSet", "agent"))
    cluster = load(node("a", 2), node("b", 1), running("web", "a", 1), agent)
    displaced = cluster.remove_node("a")
    assert [each.name for each in displaced] == ["web"]
    assert cluster.try_pods(displaced)[0].node == "b"
    cluster.undo(2)
    assert [each.node for each in cluster.try_pods([pod("new", 1)] * 2)] == ["b", None]


def test_a_gang_is_placed_only_once_all_of_it_fits(load):
    cluster = load(node("a", 1), *gang("g", 2))
    assert [each.node for each in cluster.try_pods(cluster.pending_pods())] == [None, None]
    cluster.add_node(node("b", 1))
    assert {each.node for each in cluster.try_pods(cluster.pending_pods())} == {"a", "b"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cluster: cluster.add_node(node("n")), "already a node n"),
        (lambda cluster: cluster.add_node({"metadata": {"name": "empty"}}), "no status.allocatable.pods"),
        (lambda cluster: cluster.remove_node("gone"), "no node gone"),
        (lambda cluster: cluster.try_pod(pod("p", "lots")), "lots"),
        (lambda cluster: cluster.try_pod({}), "cannot be read"),
    ],
)
def test_a_mistake_raises_and_makes_no_step(load, mistake, message):
    cluster = load(node("n"))
    with pytest.raises(UserError, match=message):
        mistake(cluster)
    with pytest.raises(UserError, match="only 0 steps"):
        cluster.undo()


@pytest.mark.parametrize(
    ("cpus", "advice"),
    [
        ([2] * 3, "Add 2 small node(s). 0 of 3"),
        ([4] * 4, "Add 1 large node(s). 0 of 4"),
        ([99], "Add 0 small node(s). 1 of 1"),
    ],
)
def test_the_example_autoscaler_picks_the_cheapest_pool_that_helps(file_of, cpus, advice):
    dump = file_of([node("n", 1), *(pod(f"p{number}", cpu) for number, cpu in enumerate(cpus))])
    assert subprocess.run([sys.executable, EXAMPLE, dump], capture_output=True, text=True).stdout.startswith(advice)


def test_the_guides_run_of_the_example_is_real():
    ((arguments, printed),) = re.findall(r"```console\n\$ python (.*)\n(.*\n)```", GUIDE)
    assert subprocess.check_output([sys.executable, *arguments.split()], cwd=ROOT, text=True) == printed


def test_the_guides_code_prints_what_its_comments_say(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    (code,) = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", code, re.MULTILINE) != []
