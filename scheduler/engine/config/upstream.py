"""What a file written for kube-scheduler or scheduler-plugins may say, even where Ballast works differently."""

POINTS_OF = {
    name: frozenset(points.split())
    for name, points in {
        "Coscheduling": "queueSort preFilter postFilter reserve permit postBind",
        "DefaultBinder": "bind",
        "DefaultPreemption": "preEnqueue postFilter",
        "DynamicResources": "preEnqueue preFilter filter postFilter score reserve preBind",
        "ImageLocality": "score",
        "InterPodAffinity": "preFilter filter preScore score",
        "NodeAffinity": "preFilter filter preScore score",
        "NodeName": "filter",
        "NodePorts": "preFilter filter",
        "NodeResourcesBalancedAllocation": "preScore score",
        "NodeResourcesFit": "preFilter filter preScore score",
        "NodeUnschedulable": "filter",
        "NodeVolumeLimits": "preFilter filter",
        "PodTopologySpread": "preFilter filter preScore score",
        "PrioritySort": "queueSort",
        "SchedulingGates": "preEnqueue",
        "TaintToleration": "filter preScore score",
        "VolumeBinding": "preFilter filter preScore score reserve preBind",
        "VolumeRestrictions": "preFilter filter",
        "VolumeZone": "preFilter filter",
    }.items()
}
"""The extension points of each plugin there."""

IN_KUBE_SCHEDULER = frozenset(POINTS_OF.keys() - {"Coscheduling"})

ARGUMENTS_OF = {
    "Coscheduling": ("permitWaitingTimeSeconds", "podGroupBackoffSeconds"),
    "VolumeBinding": ("shape",),
}
"""Arguments that Ballast's plugins lack. They are reported, and not refused."""

SCHEDULER_NAME = "default-scheduler"
KUBECONFIG = "/etc/kubernetes/scheduler.conf"
"""Where kubeadm keeps kube-scheduler's own credentials."""
LEASES = ("kube-scheduler", "kube-controller-manager")
