"""What the labeller tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

OPERATIONS = ("inventory", "patch", "webhook", "certificate")
NODE_STATES = ("labelled", "stale", "unlabelled")


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.inventory_age = Gauge(
            "ballast_labeller_inventory_age_seconds",
            "Time since the last complete inventory, or since the start if there was none.",
            registry=registry,
        )
        self.inventory_duration = Histogram(
            "ballast_labeller_inventory_duration_seconds",
            "Time taken to read the inventory.",
            buckets=(0.1, 0.5, 1, 2, 5, 10, 20, 30, 60),
            registry=registry,
        )
        self.nodes = Gauge(
            "ballast_labeller_nodes",
            "Nodes by state. A stale node has a label that the inventory does not confirm.",
            ["state"],
            registry=registry,
        )
        self.patches = Counter("ballast_labeller_patches", "Labels written to existing nodes.", registry=registry)
        self.errors = Counter("ballast_labeller_errors", "Failed operations.", ["operation"], registry=registry)
        for operation in OPERATIONS:
            self.errors.labels(operation)
