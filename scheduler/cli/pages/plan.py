"""A plan, for people."""

from collections import Counter
from collections.abc import Sequence

from scheduler.analysis.plan import Plan, WorkloadPlan
from scheduler.cli.output import BAD, CAUTION, GOOD, Page, counted, some


def draw(page: Page, plan: Plan, every_pod: bool = False) -> None:
    workloads = [*plan.workloads, *plan.displaced]
    pods = [pod for workload in workloads for pod in workload.pods]
    losing = f"Without {counted(len(plan.lost_nodes), 'node')} ({some(plan.lost_nodes)}), " if plan.lost_nodes else ""
    if not plan.fits:
        verdict, style = f"{sum(pod.node is None for pod in pods):,} of {counted(len(pods), 'pod')} would not fit.", BAD
    elif plan.preempted:
        verdict, style = f"every pod fits, by preempting {counted(len(plan.preempted), 'other')}.", CAUTION
    else:
        verdict, style = f"every pod fits ({len(pods):,})." if pods else "no pod needs a node.", GOOD
    sentence = losing + verdict
    page.line(sentence[0].upper() + sentence[1:], style)

    if plan.workloads:
        page.line()
        rows = [(_name(each), _placed(each), _more(each), _where(each)) for each in plan.workloads]
        page.table(["WORKLOAD", "FIT", "MORE", "WHERE"], rows)
        if replaced := sum(each.replaces for each in plan.workloads):
            page.indented(f"They take the place of {counted(replaced, 'pod')} already in the cluster.")
    if plan.displaced:
        page.heading("Displaced")
        worst_first = sorted(plan.displaced, key=lambda each: all(pod.node for pod in each.pods))
        page.table(["WORKLOAD", "FIT", "WHERE"], [(_name(each), _placed(each), _where(each)) for each in worst_first])
    if every_pod:
        page.heading("Pods")
        page.table(["POD", "NODE", "HOST"], [(pod.name, pod.node or "-", pod.host or "-") for pod in pods])
    if not plan.fits:
        page.heading("Would not fit")
        page.table(["WORKLOAD", "PODS", "WHY"], _reasons(workloads))
    if plan.preempted:
        page.heading("Preempted")
        victims = [(each.pod, each.priority, each.node, each.preemptor) for each in plan.preempted]
        page.table(["POD", "PRIORITY", "NODE", "FOR"], victims)


def _name(workload: WorkloadPlan) -> str:
    return f"{workload.kind} {workload.namespace}/{workload.name}"


def _placed(workload: WorkloadPlan) -> str:
    return f"{sum(pod.node is not None for pod in workload.pods):,}/{len(workload.pods):,}"


def _more(workload: WorkloadPlan) -> str:
    return "-" if workload.more is None else f"{workload.more:,}{'+' * workload.more_is_capped}"


def _where(workload: WorkloadPlan) -> str:
    nodes = Counter(pod.node for pod in workload.pods if pod.node)
    if len(nodes) <= 3:
        return ", ".join(f"{node} x{count}" if count > 1 else node for node, count in sorted(nodes.items())) or "-"
    hosts = {pod.host for pod in workload.pods if pod.node}
    return counted(len(nodes), "node") + ("" if None in hosts else f" on {counted(len(hosts), 'host')}")


def _reasons(workloads: Sequence[WorkloadPlan]) -> list[tuple[str, int, str]]:
    return [
        (_name(workload), count, reason)
        for workload in workloads
        for reason, count in Counter(pod.reason for pod in workload.pods if pod.reason).items()
    ]
