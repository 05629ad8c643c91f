"""The labeller: finds each node's physical host and keeps it in a label.

The names exported here are all that a provider in another package needs.
"""

from scheduler.hosts.inventory import Inventory, Machine, Machines, Match, Node
from scheduler.hosts.provider import Provider, Settings

__all__ = ["Inventory", "Machine", "Machines", "Match", "Node", "Provider", "Settings"]
