"""Why each node was ruled out."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scheduler.cluster.arrays import Mask, Rows
from scheduler.framework.plugin import Plugin
from scheduler.framework.results import Reason


class Finding(NamedTuple):
    plugin: Plugin
    reason: Reason
    mask: Mask
    """Over the rows of the diagnosis."""


@dataclass(frozen=True)
class Diagnosis:
    rows: Rows
    findings: list[Finding]
    """Every cause on every node, in the order of the filters."""
    refusal: str = ""
    """The message of a plugin that ruled out every node at once."""

    @property
    def plugins(self) -> list[Plugin]:
        return list(dict.fromkeys(finding.plugin for finding in self.findings))

    @property
    def short_resources(self) -> list[str]:
        return list(dict.fromkeys(finding.reason.resource for finding in self.findings if finding.reason.resource))

    def curable_rows(self) -> Rows:
        """Those where evicting pods might clear every objection."""
        hopeless = np.zeros(len(self.rows), dtype=np.bool_)
        for finding in self.findings:
            if not finding.reason.eviction_may_help:
                hopeless |= finding.mask
        return self.rows[~hopeless]

    @cached_property
    def first_causes(self) -> Counter[tuple[Plugin, str]]:
        """Nodes per reason. As in kube-scheduler, a node counts under the first plugin that objects to it."""
        counts: Counter[tuple[Plugin, str]] = Counter()
        unexplained = np.ones(len(self.rows), dtype=np.bool_)
        for plugin in self.plugins:
            masks: dict[str, Mask] = {}
            for _, reason, mask in (finding for finding in self.findings if finding.plugin is plugin):
                masks[reason.text] = masks.get(reason.text, False) | (mask & unexplained)
            for text, mask in masks.items():
                counts[plugin, text] = int(np.count_nonzero(mask))
                unexplained &= ~mask
        return +counts

    def causes(self) -> str:
        return self.refusal or ", ".join(sorted(f"{count} {text}" for (_, text), count in self.first_causes.items()))

    def message(self) -> str:
        if not len(self.rows) and not self.refusal:
            return "no nodes available to schedule pods."
        return f"0/{len(self.rows)} nodes are available: {self.causes()}."
