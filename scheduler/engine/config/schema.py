"""KubeSchedulerConfiguration v1, as it is written. None marks a setting that the file leaves out."""

from typing import Annotated, Any

from msgspec import Meta, structs

from plugins.extenders import Extender
from scheduler.framework import Arguments
from scheduler.objects.duration import Duration

API_VERSION = "kubescheduler.config.k8s.io/v1"
KIND = "KubeSchedulerConfiguration"

Name = Annotated[str, Meta(min_length=1, max_length=253)]
Percentage = Annotated[int, Meta(ge=0, le=100)]
Positive = Annotated[int, Meta(gt=0, lt=2**31)]
Natural = Annotated[int, Meta(ge=0, lt=2**31)]

_RETRY_JITTER = 1.2


class LeaderElection(Arguments, frozen=True):
    leader_elect: bool = True
    lease_duration: Duration = Duration(15)
    renew_deadline: Duration = Duration(10)
    retry_period: Duration = Duration(2)
    resource_lock: str = "leases"
    resource_name: str = ""
    resource_namespace: str = ""

    def __post_init__(self) -> None:
        for field in structs.fields(self):
            if field.type is Duration and not getattr(self, field.name):
                structs.force_setattr(self, field.name, field.default)  # To Kubernetes, 0s is the default.
        if not self.leader_elect:
            return
        if self.resource_lock not in ("", "leases"):
            raise ValueError("resourceLock must be leases")
        if self.lease_duration <= self.renew_deadline:
            raise ValueError("leaseDuration must be longer than renewDeadline")
        if self.renew_deadline <= _RETRY_JITTER * self.retry_period:
            raise ValueError(f"renewDeadline must be longer than {_RETRY_JITTER} times retryPeriod")


class ClientConnection(Arguments, frozen=True):
    kubeconfig: str = ""
    accept_content_types: str | None = None
    content_type: str | None = None
    qps: float | None = None
    burst: Natural | None = None


class PluginEntry(Arguments, frozen=True):
    name: Name
    weight: Annotated[int, Meta(gt=-(2**31), lt=2**31)] = 0


class PluginSet(Arguments, frozen=True):
    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[PluginEntry, ...] = ()

    def disables(self, name: str) -> bool:
        return any(entry.name in (name, "*") for entry in self.disabled)

    def enables(self, name: str) -> bool:
        return any(entry.name == name for entry in self.enabled)


class PluginSets(Arguments, frozen=True):
    multi_point: PluginSet = PluginSet()
    pre_enqueue: PluginSet = PluginSet()
    queue_sort: PluginSet = PluginSet()
    pre_filter: PluginSet = PluginSet()
    filter: PluginSet = PluginSet()
    post_filter: PluginSet = PluginSet()
    pre_score: PluginSet = PluginSet()
    score: PluginSet = PluginSet()
    reserve: PluginSet = PluginSet()
    permit: PluginSet = PluginSet()
    pre_bind: PluginSet = PluginSet()
    bind: PluginSet = PluginSet()
    post_bind: PluginSet = PluginSet()

    def by_point(self) -> dict[str, PluginSet]:
        """Under the names that the file uses."""
        names = zip(self.__struct_encode_fields__, self.__struct_fields__, strict=True)
        return {point: getattr(self, field) for point, field in names}


class PluginConfig(Arguments, frozen=True):
    name: Name
    args: dict[str, Any] | None = None


class ProfileSettings(Arguments, frozen=True):
    scheduler_name: Name = "ballast"
    percentage_of_nodes_to_score: Percentage | None = None
    plugins: PluginSets = PluginSets()
    plugin_config: tuple[PluginConfig, ...] = ()


class Settings(Arguments, frozen=True):
    api_version: str
    kind: str
    profiles: tuple[ProfileSettings, ...] = ()
    extenders: tuple[Extender, ...] = ()
    leader_election: LeaderElection = LeaderElection()
    client_connection: ClientConnection = ClientConnection()
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: Positive = 10
    parallelism: Positive | None = None
    percentage_of_nodes_to_score: Percentage | None = None
    enable_profiling: bool | None = None
    enable_contention_profiling: bool | None = None
    delay_cache_until_active: bool | None = None

    def __post_init__(self) -> None:
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            raise ValueError("podMaxBackoffSeconds must be at least podInitialBackoffSeconds")
