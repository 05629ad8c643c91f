import json
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from scheduler.sandbox.manifests import node, pod

DOCS = Path(__file__).parents[2] / "docs"
TRACE = ("examples/evaluate/tasks.csv", "--node-list", "examples/evaluate/nodes.csv")


def figures(result):
    assert result.status == 0, result.err
    (workload,) = json.loads(result.out)["workloads"]
    return workload["configurations"]


def save_cluster(*manifests):
    Path("cluster.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))
    return "--cluster", "cluster.json"


def test_the_manual_shows_what_the_example_prints(evaluate):
    command, shown = re.search(r"```console\n\$ (.*?)\n(.*?)```", (DOCS / "evaluate.md").read_text(), re.S).groups()
    out = evaluate(*shlex.split(command)[2:]).out

    def without_figures(text):
        return re.sub(r"[0-9.,±]+", "", text).split()

    assert without_figures(out) == without_figures(shown)
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize("page", ["evaluate.md", "gpus.md", "load-aware.md"])
def test_the_manuals_commands_run(evaluate, page):
    """At the smallest size. The public trace is not part of the project."""
    save_cluster(node("n1"), pod("web", 1))
    commands = re.findall(r"^ballast evaluate (.*?)(?: +#.*)?$", (DOCS / page).read_text().replace("\\\n", ""), re.M)
    Path("docs").mkdir()
    assert commands
    for command in (each for each in commands if "openb" not in each):
        size = () if re.search("--cluster|--node-list", command) else ("--nodes", 2)
        result = evaluate(*shlex.split(command), *size, "--seeds", 1)
        assert (result.status, result.err) == (0, ""), command


def test_a_seed_gives_the_same_figures_alone_and_among_others(evaluate):
    together = figures(evaluate(*TRACE, "--seeds", 3, "-o", "json"))
    alone = figures(evaluate(*TRACE, "--seeds", 1, "--first-seed", 3, "-o", "json"))
    assert list(together) == ["default", "kube", "kube-pack"]
    for name, by_key in alone.items():
        assert {key: each["mean"] for key, each in by_key.items()} == {
            key: each["bySeed"][2] for key, each in together[name].items()
        }
    assert together["kube"]["placed"]["deviation"] > 0


def test_a_clusters_own_pods_are_placed_anew_under_each_configuration(evaluate):
    cluster = save_cluster(*(node(f"n{n}") for n in range(4)), *(pod(f"p{n}", 1, node="n0") for n in range(4)))
    found = figures(evaluate(*cluster, "--config", "examples/config/packed.yaml", "--seeds", 2, "-o", "json"))
    assert {name: each["nodesUsed"]["bySeed"] for name, each in found.items()} == {"default": [4, 4], "packed": [1, 1]}


def test_other_namespaces_keep_their_room(evaluate):
    theirs = pod("theirs", 6, node="n1")
    theirs["metadata"]["namespace"] = "other"
    cluster = save_cluster(node("n1", 8), theirs, pod("small", 1), pod("large", 4))
    found = figures(evaluate(*cluster, "-n", "default", "-o", "json"))["default"]
    assert (found["placed"]["bySeed"], found["waiting"]["bySeed"]) == ([1] * 5, [1] * 5)


def test_the_live_cluster_is_read_when_no_workload_is_named(evaluate, cluster):
    cluster.create_many([node("n1", 4), node("n2", 4), *(pod(f"p{n}", 3) for n in range(3))])
    found = figures(evaluate("--kubeconfig", cluster.kubeconfig, "--seeds", 1, "-o", "json"))["default"]
    assert (found["placed"]["mean"], found["waiting"]["mean"]) == (2, 1)


def test_two_files_of_one_name_are_told_apart(evaluate):
    for folder, example in (("old", "packed"), ("new", "balanced")):
        Path(folder).mkdir()
        Path(folder, "config.yaml").write_text(Path(f"examples/config/{example}.yaml").read_text())
    result = evaluate(*TRACE, "--config", "old/config.yaml", "--config", "new/config.yaml", "--seeds", 1, "-o", "json")
    assert list(figures(result)) == ["old/config.yaml", "new/config.yaml"]


class Parts(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text.append(data)


def test_names_stay_text_and_the_page_loads_nothing(evaluate):
    name = '"><img src=x onerror=f()>[red]&amp;\x1b[2J'
    Path(f"{name}.csv").write_text(Path(TRACE[0]).read_text())
    Path(f"{name}.yaml").write_text(Path("examples/config/packed.yaml").read_text())
    files = ("--html", "page.html", "--chart", "chart.svg")
    result = evaluate(f"{name}.csv", *TRACE[1:], "--config", f"{name}.yaml", "--seeds", 2, *files)
    shown = name.replace("\x1b", "\\x1b")
    assert shown in result.out
    page = Parts(Path("page.html").read_text())
    assert {shown, f"{shown}.csv"} <= set(page.text)
    assert {"table", "svg", "polyline"} <= page.tags
    assert not page.tags & {"img", "script", "link"}
    assert not page.attributes & {"src", "href", "onerror"}
    assert {shown, f"{shown}.csv"} <= set(ElementTree.parse("chart.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gpu-job"], "gpu-job: neither a file nor a generator"),
        (["services", "--config", "pack"], "pack: neither a file nor a built-in configuration"),
        (["services", "--config", "examples/workloads/gang.yaml"], "gang.yaml: expected one KubeScheduler"),
        (["services", "--demand", "nan"], "must be above 0"),
        (["services", "--html", "nowhere/page.html"], "nowhere/page.html: cannot be written"),
        (["services", "-n", "shop"], "name no workload with them"),
        ([TRACE[0]], "needs --node-list"),
        ([*TRACE, "--nodes", 5], "--nodes is the size of a generator's cluster"),
        ([TRACE[2], "--node-list", TRACE[0]], "tasks.csv: expected CSV with the columns"),
    ],
)
def test_bad_input_is_named(evaluate, arguments, message):
    result = evaluate(*arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
