"""HTTP extenders, spoken to as kube-scheduler speaks to them."""

from plugins.extenders.arguments import Extender, ExtendersArgs
from plugins.extenders.plugin import Extenders

__all__ = ["Extender", "Extenders", "ExtendersArgs"]
