"""The built-in plugins."""

from plugins.coscheduling import Coscheduling
from plugins.default_binder import DefaultBinder
from plugins.fragmentation import Fragmentation
from plugins.host_spread import PhysicalHostSpread
from plugins.image_locality import ImageLocality
from plugins.inter_pod_affinity import InterPodAffinity
from plugins.load_aware import LoadVariationRiskBalancing, TargetLoadPacking
from plugins.node_affinity import NodeAffinity
from plugins.node_name import NodeName
from plugins.node_ports import NodePorts
from plugins.node_resources import NodeResourcesBalancedAllocation, NodeResourcesFit
from plugins.node_unschedulable import NodeUnschedulable
from plugins.preemption import DefaultPreemption
from plugins.priority_sort import PrioritySort
from plugins.scheduling_gates import SchedulingGates
from plugins.taint_toleration import TaintToleration
from plugins.topology_spread import PodTopologySpread
from plugins.volumes import NodeVolumeLimits, VolumeBinding, VolumeRestrictions, VolumeZone
from scheduler.framework import Plugin

DEFAULTS: tuple[type[Plugin], ...] = (
    SchedulingGates,
    PrioritySort,
    NodeUnschedulable,
    NodeName,
    TaintToleration,
    NodeAffinity,
    NodePorts,
    NodeResourcesFit,
    VolumeRestrictions,
    NodeVolumeLimits,
    VolumeBinding,
    VolumeZone,
    PodTopologySpread,
    InterPodAffinity,
    PhysicalHostSpread,
    Coscheduling,
    DefaultPreemption,
    Fragmentation,
    NodeResourcesBalancedAllocation,
    ImageLocality,
    DefaultBinder,
)
"""In the order that they run, which for filters is kube-scheduler's."""

OPT_IN: tuple[type[Plugin], ...] = (TargetLoadPacking, LoadVariationRiskBalancing)
"""Built in, and off until a profile enables them."""
