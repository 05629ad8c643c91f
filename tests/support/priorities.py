"""PriorityClasses that a pod can name at once."""

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import pod, priority_class
from scheduler.sandbox.waiting import wait_for


def create_priority_classes(cluster, **values):
    cluster.create_many(priority_class(name, value) for name, value in values.items())
    for name in values:
        wait_until_in_force(cluster, name)


def wait_until_in_force(cluster, name):
    """Admission finds a class in a cache, and refuses its pods until that has caught up."""

    def is_admitted():
        probe = pod("probe", spec={"priorityClassName": name})
        try:
            return cluster.request("POST", "/api/v1/namespaces/default/pods", probe, dryRun="All")
        except ApiError as error:
            if "no PriorityClass" not in str(error):
                raise
            return None

    wait_for(is_admitted, f"admission to know the PriorityClass {name}")
