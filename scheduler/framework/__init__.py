"""The public plugin API. A plugin imports from here, and from `scheduler.objects`."""

from scheduler.cluster.answers import Scope
from scheduler.cluster.arrays import Amounts, Counts, Mask, Rows, Scores
from scheduler.cluster.cluster import Trial
from scheduler.cluster.columns import Column
from scheduler.cluster.counts import Having, PodSet
from scheduler.cluster.nodes import NodeTable
from scheduler.cluster.queries import Identity, QueryIndex
from scheduler.cluster.resource_columns import ResourceColumns
from scheduler.cluster.view import Tracker, View
from scheduler.framework.cycle import Cycle
from scheduler.framework.diagnosis import Diagnosis
from scheduler.framework.group_plan import GroupPlan
from scheduler.framework.long_trial import LongTrial
from scheduler.framework.measures import Measure, Measured
from scheduler.framework.normalize import MAX_SCORE, lowest_to_highest, share_of_highest
from scheduler.framework.per_node import NodeFilter, NodeScore
from scheduler.framework.plugin import (
    Arguments,
    Background,
    Bind,
    Filter,
    Group,
    Permit,
    Plugin,
    PostFilter,
    PreBind,
    PreEnqueue,
    QueueSort,
    Remark,
    Reserve,
    Review,
    Score,
)
from scheduler.framework.profile import Profile
from scheduler.framework.requests import (
    ApiCall,
    BindResult,
    CallError,
    ConfirmBinding,
    CreateBinding,
    HttpCall,
    Pause,
    Ref,
    Request,
    Response,
    Steps,
    Tls,
    Until,
    settled,
)
from scheduler.framework.results import (
    ANY_CHANGE,
    UNSCHEDULABLE,
    Change,
    Notice,
    Objections,
    Opinion,
    Reason,
    Remedy,
    Tier,
    Trigger,
    Wake,
)

__all__ = [
    "ANY_CHANGE",
    "MAX_SCORE",
    "UNSCHEDULABLE",
    "Amounts",
    "ApiCall",
    "Arguments",
    "Background",
    "Bind",
    "BindResult",
    "CallError",
    "Change",
    "Column",
    "ConfirmBinding",
    "Counts",
    "CreateBinding",
    "Cycle",
    "Diagnosis",
    "Filter",
    "Group",
    "GroupPlan",
    "Having",
    "HttpCall",
    "Identity",
    "LongTrial",
    "Mask",
    "Measure",
    "Measured",
    "NodeFilter",
    "NodeScore",
    "NodeTable",
    "Notice",
    "Objections",
    "Opinion",
    "Pause",
    "Permit",
    "Plugin",
    "PodSet",
    "PostFilter",
    "PreBind",
    "PreEnqueue",
    "Profile",
    "QueryIndex",
    "QueueSort",
    "Reason",
    "Ref",
    "Remark",
    "Remedy",
    "Request",
    "Reserve",
    "ResourceColumns",
    "Response",
    "Review",
    "Rows",
    "Scope",
    "Score",
    "Scores",
    "Steps",
    "Tier",
    "Tls",
    "Tracker",
    "Trial",
    "Trigger",
    "Until",
    "View",
    "Wake",
    "lowest_to_highest",
    "settled",
    "share_of_highest",
]
