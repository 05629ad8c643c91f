"""Fitting and scoring by requested resources."""

from plugins.node_resources.balance import NodeResourcesBalancedAllocation
from plugins.node_resources.fit import NodeResourcesFit

__all__ = ["NodeResourcesBalancedAllocation", "NodeResourcesFit"]
