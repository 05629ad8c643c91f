"""Keeps pods of different tenants off each other's nodes."""

from collections.abc import Collection

from scheduler.framework import Arguments, NodeFilter, Reason
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod


class TenantArgs(Arguments, frozen=True):
    tenant_label: str = "tenant"


class TenantIsolation(NodeFilter):
    Args = TenantArgs

    def check(self, pod: Pod, node: Node, neighbours: Collection[Pod]) -> Reason | None:
        label = self.args.tenant_label
        tenant = pod.labels.get(label)
        if tenant is not None and any(other.labels.get(label, tenant) != tenant for other in neighbours):
            return Reason("node(s) ran another tenant's pods", eviction_may_help=True)
        return None
