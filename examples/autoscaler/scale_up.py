"""Says which nodes to add for the pending pods: `python scale_up.py [SNAPSHOT]`."""

import sys

from scheduler.api import load_cluster

MOST_NODES = 20
POOLS = {  # The hourly price and the allocatable room of one node.
    "small": (0.20, {"cpu": "4", "memory": "16Gi", "pods": "110"}),
    "large": (0.70, {"cpu": "16", "memory": "64Gi", "pods": "110"}),
}


def new_node(pool, number):
    name = f"{pool}-{number}"
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, "pool": pool}}
    return {"metadata": metadata, "status": {"allocatable": POOLS[pool][1]}}


def left_waiting(cluster):
    waiting = sum(outcome.node is None for outcome in cluster.try_pods(cluster.pending_pods()))
    cluster.undo()
    return waiting


def best_size(cluster, pool):
    """The fewest pods that this pool can leave waiting, and the fewest nodes that get there."""
    results = [(left_waiting(cluster), 0)]
    while results[-1][0] and len(results) <= MOST_NODES:
        cluster.add_node(new_node(pool, len(results)))
        results.append((left_waiting(cluster), len(results)))
    cluster.undo(len(results) - 1)
    return min(results)


cluster = load_cluster(*sys.argv[1:])
sizes = {pool: best_size(cluster, pool) for pool in POOLS}
pool = min(POOLS, key=lambda pool: (sizes[pool][0], sizes[pool][1] * POOLS[pool][0]))
waiting, nodes = sizes[pool]
print(f"Add {nodes} {pool} node(s). {waiting} of {len(cluster.pending_pods())} pending pod(s) would still wait.")
