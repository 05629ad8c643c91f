"""The nodes' real use, worked out from what each pod uses, and served as the Metrics API would serve it."""

import math
from collections.abc import Mapping

import msgspec
import numpy as np

from scheduler.analysis.evaluate.workload import Use
from scheduler.framework import Response, Scores, View
from scheduler.objects.resources import CPU, MEMORY

_SWING_SECONDS = 240.0
_AS_REQUESTED = Use(1.0, 1.0)


def wanted(view: View, uses: Mapping[str, Use]) -> Scores:
    """What the pods would use now, if their nodes had no limit. `uses` is by pod UID. Axes: CPU and memory; row."""
    totals = np.zeros((2, len(view.nodes)))
    angle = math.tau * view.now() / _SWING_SECONDS
    for row in view.nodes.rows.tolist():
        cpu = memory = 0.0
        for pod in view.pods_on(row):
            use, amounts = uses.get(pod.uid, _AS_REQUESTED), pod.requests.amounts
            cpu += amounts.get(CPU, 0) * use.cpu * (1 + use.swing * math.sin(angle + use.phase))
            memory += amounts.get(MEMORY, 0) * use.memory
        totals[:, row] = cpu, memory
    return totals


def node_metrics(view: View, uses: Mapping[str, Use]) -> Response:
    nodes = view.nodes
    cpu, memory = np.minimum(wanted(view, uses), [nodes.allocatable[CPU], nodes.allocatable[MEMORY]])
    items = [
        {
            "metadata": {"name": nodes.names[row]},
            "timestamp": str(view.now()),
            "usage": {CPU: f"{cpu[row]:.0f}m", MEMORY: f"{memory[row]:.0f}"},
        }
        for row in nodes.rows.tolist()
    ]
    return Response(200, msgspec.json.encode({"items": items}))
