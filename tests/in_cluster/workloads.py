"""Pods that can really run here."""

from scheduler.sandbox.manifests import pod
from tests.in_cluster.images import BUSYBOX, ROOT

WEB = ROOT / "examples/workloads/web.yaml"


def sleeper(name, scheduler):
    fields = {"spec": {"terminationGracePeriodSeconds": 0}, "labels": {"app": name}}
    return pod(name, "1m", "8Mi", scheduler=scheduler, container={"image": BUSYBOX}, **fields)
