"""The configurations that can be compared by name, with no file."""

from typing import Any, NamedTuple

from scheduler.analysis.evaluate.shapes import GPU
from scheduler.analysis.snapshot import Manifest
from scheduler.engine.config import Configuration, configuration_from
from scheduler.engine.config.schema import API_VERSION, KIND


class Candidate(NamedTuple):
    name: str
    about: str
    document: Manifest

    def configuration(self) -> Configuration:
        """A fresh one, as plugins keep state."""
        return configuration_from(self.document, self.name)


PACKING_ARGUMENTS = {
    "scoringStrategy": {
        "type": "MostAllocated",
        "resources": [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 1}, {"name": GPU, "weight": 5}],
    }
}
_CPU_AND_MEMORY = {"resources": [{"name": "cpu"}, {"name": "memory"}]}


def _document(enabled: list[Manifest], disabled: list[str], **arguments: Any) -> Manifest:
    profile = {
        "plugins": {"score": {"enabled": enabled, "disabled": [{"name": name} for name in disabled]}},
        "pluginConfig": [{"name": name, "args": args} for name, args in arguments.items()],
    }
    return {"apiVersion": API_VERSION, "kind": KIND, "profiles": [profile]}


def _like_upstream(**arguments: Any) -> Manifest:
    """Setting one weight turns the tiers off."""
    weight = {"name": "NodeResourcesFit", "weight": 1}
    own = ["PhysicalHostSpread", "Fragmentation"]
    return _document([weight], own, NodeResourcesBalancedAllocation=_CPU_AND_MEMORY, **arguments)


def _by_load(plugin: str, **arguments: Any) -> Manifest:
    return _document([{"name": plugin}], ["NodeResourcesFit", "NodeResourcesBalancedAllocation"], **{plugin: arguments})


BUILT_IN = {
    each.name: each
    for each in (
        Candidate("default", "Ballast's defaults.", _document([], [])),
        Candidate("kube", "kube-scheduler's default scores and weights, on all nodes.", _like_upstream()),
        Candidate(
            "kube-pack",
            "kube-scheduler's scores, tuned to pack: MostAllocated, with a weight of 5 for GPUs.",
            _like_upstream(NodeResourcesFit=PACKING_ARGUMENTS),
        ),
        Candidate("target-load", "TargetLoadPacking, to 60%.", _by_load("TargetLoadPacking", targetUtilization=60)),
        Candidate("load-risk", "LoadVariationRiskBalancing.", _by_load("LoadVariationRiskBalancing")),
    )
}
DEFAULT = BUILT_IN["default"]
BASELINES = (BUILT_IN["kube"], BUILT_IN["kube-pack"])
LOAD_AWARE = (BUILT_IN["target-load"], BUILT_IN["load-risk"])
