import json

import pytest
import yaml

from scheduler.sandbox.manifests import HOSTNAME_LABEL, node, pod
from scheduler.sandbox.world import World
from tests.support.rules import PREFERRED, REQUIRED, anti_affinity


def compared(operator, value, **fields):
    selector = {"matchExpressions": [{"key": "tier", "operator": operator, "values": [value]}]}
    return {"topologyKey": HOSTNAME_LABEL, "labelSelector": selector, **fields}


def avoiding(term):
    return {"podAntiAffinity": {REQUIRED: [term]}}


def annotated(affinity, name="p", **fields):
    text = affinity if isinstance(affinity, str) else yaml.safe_dump(affinity)
    return pod(name, annotations={"ballast/affinity": text}, **fields)


@pytest.fixture
def world():
    """Each node runs one pod, and is named for that pod's tier."""
    tiers = ("2", "3", "10", "high")
    return World(*map(node, tiers), *(pod(f"on-{tier}", node=tier, labels={"tier": tier}) for tier in tiers))


def test_values_compare_as_integers(world):
    assert world.feasible(annotated(avoiding(compared("Lt", "3")))) == {"3", "10", "high"}
    assert world.feasible(annotated({"podAffinity": {REQUIRED: [compared("Gt", "3")]}})) == {"10"}
    assert world.feasible(annotated(avoiding(compared("Gt", "-1")))) == {"high"}


@pytest.mark.parametrize(
    "spell", [json.dumps, lambda value: "\ufeff# note\r\n---\r\n" + yaml.safe_dump(value).replace("\n", "\r\n")]
)
def test_json_and_untidy_yaml_and_bare_numbers_read_alike(world, spell):
    assert world.feasible(annotated(spell(avoiding(compared("Lt", 3))))) == {"3", "10", "high"}


def test_a_running_pods_annotation_repels_newcomers():
    world = World(node("a"), node("b"), annotated(avoiding(compared("Lt", "3")), node="a"))
    assert world.feasible(pod("low", labels={"tier": "1"})) == {"b"}
    assert world.feasible(pod("high", labels={"tier": "3"})) == {"a", "b"}


def test_its_terms_are_added_to_the_specs(world):
    def on(*names):
        term = {"matchExpressions": [{"key": HOSTNAME_LABEL, "operator": "In", "values": list(names)}]}
        return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}

    both = annotated(avoiding(compared("Lt", "3")), spec={"affinity": anti_affinity({"tier": "high"})})
    assert world.feasible(both) == {"3", "10"}
    assert world.feasible(annotated(on("2", "3"), spec={"affinity": on("3", "10")})) == {"3"}


def test_preferred_terms_score(world):
    wish = {"podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": compared("Gt", "9")}]}}
    assert world.put(annotated(wish)).run().bound == {"p": "10"}


def test_match_label_keys_take_the_pods_own_values(world):
    picky = annotated(avoiding(compared("Gt", "0", mismatchLabelKeys=["tier"])), labels={"tier": "3"})
    assert world.feasible(picky) == {"3", "high"}


@pytest.mark.parametrize(
    ("affinity", "named"),
    [
        ("podAffinity: [", "not valid YAML or JSON"),
        ("just words", "Expected `object`"),
        ({"podAntiAfinity": {}}, "podAntiAfinity: unknown field"),
        (avoiding(compared("Lt", "three")), "matchExpressions[0].values: must be one integer"),
        (avoiding(compared("Below", "3")), "matchExpressions[0].operator"),
        (avoiding(compared("Lt", "3", topologyKey="")), "[0].topologyKey"),
        (avoiding(compared("Lt", "3", namespaces=["other"])), "[0].namespaces: is not allowed"),
        (avoiding(compared("Lt", "3", namespaceSelector={})), "[0].namespaceSelector: is not allowed"),
        ({"podAffinity": {PREFERRED: [{"weight": 101, "podAffinityTerm": compared("Gt", "9")}]}}, "[0].weight"),
        ("[" * 900 + "]" * 900, "ballast/affinity"),
        ("#" * 20_000, "longer than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_annotation_holds_back_its_own_pod_and_no_other(affinity, named):
    world = World(
        node("n"), annotated(affinity, "running", node="n"), annotated(affinity), pod("other", labels={"tier": "1"})
    )
    assert world.run().bound == {"other": "n"}
    assert named in world.message("p")
    assert "p" in world.change("Pod", "p", metadata={"annotations": None}).run().bound
