"""The objects that group pods: namespaces, Services, controllers and disruption budgets."""

from scheduler.objects.decoding import NO_LABELS, Labels, Value
from scheduler.objects.metadata import Object
from scheduler.objects.selectors import LabelSelector


class Namespace(Object, frozen=True):
    pass


class ServiceSpec(Value, frozen=True):
    selector: Labels = NO_LABELS


class Service(Object, frozen=True):
    spec: ServiceSpec = ServiceSpec()

    @property
    def selector(self) -> LabelSelector | None:
        return LabelSelector(self.spec.selector) if self.spec.selector else None


class ControllerSpec(Value, frozen=True):
    replicas: int = 1
    selector: LabelSelector | None = None


class Controller(Object, frozen=True):
    """A ReplicaSet or a StatefulSet."""

    spec: ControllerSpec = ControllerSpec()

    @property
    def selector(self) -> LabelSelector | None:
        return self.spec.selector


class ReplicationControllerSpec(ServiceSpec, frozen=True):
    replicas: int = 1


class ReplicationController(Service, frozen=True):
    """It selects pods the way a Service does."""

    spec: ReplicationControllerSpec = ReplicationControllerSpec()


class BudgetSpec(Value, frozen=True):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class BudgetStatus(Value, frozen=True):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0
    disrupted_pods: Labels = NO_LABELS
    """Pod names, with the time of each eviction."""


class DisruptionBudget(Object, frozen=True):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()

    @property
    def selector(self) -> LabelSelector | None:
        return self.spec.selector
