from dataclasses import fields

import pytest

import plugins
from scheduler.engine.config import load_configuration
from scheduler.framework import Profile
from tests.config.builders import configured, listing, names, profile, refusal, with_plugins


def weights(built):
    return {scorer.name: weight for scorer, weight in built.weights.items()}


def test_with_no_file_the_profile_is_ballasts_defaults_in_tiers():
    configuration = load_configuration(None)
    (built,) = configuration.profiles
    expected = Profile.of("ballast", [kind() for kind in plugins.DEFAULTS])
    for field in fields(Profile):
        if isinstance(value := getattr(expected, field.name), tuple):
            assert names(getattr(built, field.name)) == names(value)
    assert (built.name, built.tiered, weights(built)) == ("ballast", True, weights(expected))
    assert configuration.leader_election.leader_elect
    assert configuration.notices == ()


def test_profiles_and_loads_share_no_plugin():
    both = {"profiles": [{"schedulerName": "a"}, {"schedulerName": "b"}]}
    everyone = [plugin for _ in range(2) for each in configured(**both).profiles for plugin in each.plugins]
    assert len(set(everyone)) == 4 * len(plugins.DEFAULTS)


def test_disabling_at_multi_point_removes_a_plugin_everywhere():
    assert "TaintToleration" not in names(profile(multiPoint=listing(disabled=["TaintToleration"])).plugins)


def test_disabling_at_one_point_leaves_the_others():
    built = profile(score=listing(disabled=["TaintToleration"]))
    assert "TaintToleration" in names(built.filters)
    assert "TaintToleration" not in weights(built)
    assert built.tiered


def test_a_point_can_enable_what_multi_point_disabled():
    built = profile(multiPoint=listing(disabled=["NodeAffinity"]), filter=listing(["NodeAffinity"]))
    assert names(built.filters)[-1] == "NodeAffinity"
    assert "NodeAffinity" not in weights(built)


def test_a_star_leaves_only_what_is_listed_in_its_order():
    assert names(profile(filter=listing(["NodePorts", "NodeName"], ["*"])).filters) == ["NodePorts", "NodeName"]
    wanted = ["DefaultBinder", "NodePorts", "PrioritySort"]
    assert names(profile(multiPoint=listing(wanted, ["*"])).plugins) == wanted


def test_a_star_that_takes_one_of_ballasts_own_filters_with_it_is_reported():
    notices = " ".join(configured(**with_plugins(filter=listing(["NodeResourcesFit"], ["*"]))).notices)
    assert "the rules that PhysicalHostSpread checks" in notices
    assert "the rules that Coscheduling checks" in notices
    assert "NodePorts" not in notices
    assert configured(**with_plugins(filter=listing(disabled=["PhysicalHostSpread"]))).notices == ()


def test_a_default_named_at_a_point_runs_first_unless_it_is_disabled_there_too():
    filters = names(profile(filter=listing(["NodePorts", "NodeName", "NodeAffinity"], ["NodeName"])).filters)
    assert filters[:3] == ["NodePorts", "NodeAffinity", "NodeUnschedulable"]
    assert filters[-1] == "NodeName"


def test_a_default_named_at_multi_point_keeps_its_place_unless_it_is_disabled_too():
    assert names(profile(multiPoint=listing(["NodeName"])).filters) == names(profile().filters)
    assert names(profile(multiPoint=listing(["NodeName"], ["NodeName"])).filters)[-1] == "NodeName"


def test_a_weight_at_score_beats_one_at_multi_point_and_ends_the_tiers():
    built = profile(multiPoint=listing(NodeAffinity=7, ImageLocality=4), score=listing(NodeAffinity=9))
    assert weights(built).items() >= {"NodeAffinity": 9, "ImageLocality": 4, "TaintToleration": 3}.items()
    assert not built.tiered


def test_naming_a_scorer_with_no_weight_gives_upstreams_plugins_1_and_others_their_own():
    built = profile(score=listing(["TaintToleration", "PhysicalHostSpread"]))
    assert weights(built).items() >= {"TaintToleration": 1, "PhysicalHostSpread": 5}.items()
    assert built.tiered


def test_a_scorer_that_is_off_makes_no_remarks_and_still_filters():
    built = profile(score=listing(disabled=["PhysicalHostSpread"]))
    assert "PhysicalHostSpread" not in names(built.remarks)
    assert "PhysicalHostSpread" in names(built.filters)


def test_pre_filter_and_pre_score_are_reported_only_where_they_differ_from_filter_and_score():
    agreeing = with_plugins(preScore=listing(disabled=["*"]), score=listing(disabled=["*"]))
    assert configured(**agreeing).notices == ()
    differing = configured(**with_plugins(preFilter=listing(disabled=["NodePorts"])))
    assert differing.notices == ("plugins.preFilter is ignored: that step runs for exactly the plugins at filter.",)
    assert "NodePorts" in names(differing.profiles[0].filters)


def test_the_queue_keeps_its_order_when_a_file_hands_it_to_coscheduling():
    built = profile(multiPoint=listing(["Coscheduling"]), queueSort=listing(["Coscheduling"], ["*"]))
    assert built.queue_sort.name == "PrioritySort"


def test_a_misspelt_name_that_kube_scheduler_passes_over_is_reported():
    notices = configured(**with_plugins({"NodeResourceFit": {}}, score=listing(disabled=["ImageLocalty"]))).notices
    assert [notice.rpartition("(")[2] for notice in notices] == [
        "did you mean ImageLocality?).",
        "did you mean NodeResourcesFit?).",
    ]


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"filter": listing(["NodePort"])}, "filter.enabled[0]: no plugin named 'NodePort' is installed (did you"),
        ({"score": listing(["NodePorts"])}, "score.enabled[0]: NodePorts is not a score plugin"),
        ({"postBind": listing(["NodePorts"])}, "postBind.enabled[0]: NodePorts is not a postBind plugin"),
        ({"filter": listing(["NodeName", "NodeName"])}, "filter.enabled[1]: NodeName is listed twice"),
        ({"queueSort": listing(disabled=["*"])}, "queueSort: exactly one plugin must be enabled"),
        ({"bind": listing(disabled=["DefaultBinder"])}, "bind: a plugin must be enabled"),
    ],
)
def test_plugin_sets_that_cannot_work_are_refused(points, message):
    assert refusal(**with_plugins(**points)).startswith(f"file: profiles[0].plugins.{message}")
