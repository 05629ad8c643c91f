import sys

import pytest

from tests.config.builders import configured, listing, names, profile, refusal, with_plugins

MODULE = """
from scheduler.framework import Arguments, Background, NodeScore, QueueSort

class Needy(Arguments, frozen=True):
    colour: str

class Liking(NodeScore, Background):
    default_weight = 4
    def rate(self, pod, node, neighbours): return 0
    def background(self, view): yield

class Polling(Background):
    def background(self, view): yield

class Demanding(Polling):
    Args = Needy

class Crashing(Polling):
    def __init__(self, args): raise RuntimeError("no luck")

class Unfinished(NodeScore): ...

class ByName(QueueSort):
    def sort_key(self, pod): return (pod.name,)
"""
ENTRIES = {name: f"theirs:{name}" for name in ("Liking", "Polling", "Demanding", "Crashing", "Unfinished", "ByName")}
ENTRIES |= {"Absent": "no_such_module:Absent", "Needy": "theirs:Needy", "Renamed": "theirs:Liking"}


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text(MODULE)
    info = tmp_path / "theirs-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[ballast.plugins]\n" + "".join(f"{k} = {v}\n" for k, v in ENTRIES.items()))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("theirs", None)


def test_an_installed_plugin_is_off_and_not_even_imported_until_it_is_named():
    assert "Liking" not in names(profile().plugins)
    assert "theirs" not in sys.modules


@pytest.mark.parametrize("point", ["multiPoint", "score"])
def test_an_enabled_plugin_has_its_own_weight_and_its_points_that_no_file_can_name(point):
    built = profile(**{point: listing(["Liking"])})
    scorer = built.backgrounds[-1]
    assert (scorer.name, built.weights[scorer], built.tiered) == ("Liking", 4, True)


def test_a_plugin_that_is_off_at_all_its_named_points_is_off_at_the_rest():
    built = profile(multiPoint=listing(["Liking", "Polling"]), score=listing(disabled=["Liking"]))
    assert {"Liking", "Polling"}.intersection(names(built.backgrounds)) == {"Polling"}


def test_arguments_alone_do_not_enable_a_plugin_and_a_notice_says_so():
    notices = configured(**with_plugins({"Demanding": {"colour": "red"}})).notices
    assert notices == ("The arguments of Demanding are ignored where it is not enabled.",)


def test_the_queue_has_one_order_for_all_profiles():
    replacing = {"schedulerName": "a", "plugins": {"queueSort": listing(["ByName"], ["*"])}}
    assert configured(profiles=[replacing]).profiles[0].queue_sort.name == "ByName"
    assert "same queueSort plugin" in refusal(profiles=[replacing, {}])
    assert "there is PrioritySort and ByName" in refusal(**with_plugins(multiPoint=listing(["ByName"])))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Absent", "the plugin Absent (no_such_module:Absent) cannot be loaded: ModuleNotFoundError"),
        ("Needy", "it is not a subclass of scheduler.framework.Plugin"),
        ("Unfinished", "it does not define rate"),
        ("Renamed", "its entry point must have the plugin's own name, Liking"),
        ("Demanding", "pluginConfig for Demanding: Object missing required field `colour`"),
        ("Crashing", "the plugin Crashing cannot start: RuntimeError: no luck"),
    ],
)
def test_a_broken_plugin_gives_one_clear_line(name, message):
    assert message in refusal(**with_plugins(multiPoint=listing([name])))
