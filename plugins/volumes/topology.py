"""Which nodes can reach a volume."""

import numpy as np

from scheduler.framework import Mask, Rows, View
from scheduler.objects.node import ZONE_LABEL
from scheduler.objects.volumes import Topology

REGION_LABEL = "topology.kubernetes.io/region"
BETA_ZONE_LABEL = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION_LABEL = "failure-domain.beta.kubernetes.io/region"
SUCCESSORS = {BETA_ZONE_LABEL: ZONE_LABEL, BETA_REGION_LABEL: REGION_LABEL}


def within(topology: Topology, view: View, rows: Rows) -> Mask:
    inside = np.zeros(len(rows), dtype=np.bool_)
    for term in topology:
        inside |= view.nodes.meeting(term, rows)
    return inside


def named(view: View, rows: Rows, *names: str) -> Mask:
    """Which of the rows are those nodes."""
    chosen = np.zeros(len(view.nodes), dtype=np.bool_)
    chosen[view.nodes.rows_named(*names)] = True
    return chosen[rows]


def zones_in(label: str) -> tuple[str, ...]:
    """The label of a volume that spans zones names them all."""
    return tuple(label.split("__"))
