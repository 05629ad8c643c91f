"""An audit and a rebalancing, for people."""

from scheduler.analysis.audit import Audit, Finding
from scheduler.analysis.rebalance import Rebalancing
from scheduler.analysis.services import Risk
from scheduler.cli.output import BAD, CAUTION, GOOD, Page, counted, some

_EFFECTS = {Risk.DOWN: "down", Risk.MAJORITY: "no majority", Risk.BUDGET: "past budget"}


def draw_audit(page: Page, audit: Audit) -> None:
    checked = f"{counted(audit.services, 'service')} on {counted(audit.hosts, 'known host')}"
    if audit.findings:
        page.line(f"{counted(len(audit.findings), 'finding')} among {checked}.", BAD)
    elif not audit.safe:
        page.line(f"Unknown: some replicas are on nodes with no known host. Checked {checked}.", CAUTION)
    else:
        page.line(f"No one host's loss would harm a service. Checked {checked}.", GOOD)
    for avoidable, heading in (
        (True, "Better placement would lessen these: see ballast rebalance"),
        (False, "These need more Ready replicas, more hosts or a looser budget"),
    ):
        if rows := [_row(finding) for finding in audit.findings if finding.avoidable is avoidable]:
            page.heading(heading)
            page.table(["IF LOST", "SERVICE", "LOSES", "LEAVING IT"], rows)
    if audit.unknown_nodes:
        page.heading(f"The host of {counted(len(audit.unknown_nodes), 'node')} is unknown")
        page.indented(some(audit.unknown_nodes, 10))
    if audit.unverified:
        page.heading("If those nodes share a host")
        doubts = [(_named(each.namespace, each.service), _EFFECTS[each.risk]) for each in audit.unverified]
        page.table(["SERVICE", "COULD BE LEFT"], doubts)


def draw_rebalancing(page: Page, answer: Rebalancing, applied: bool = False) -> None:
    if not answer.moves:
        page.line("No eviction would help." if answer.unrepaired else "Nothing to repair.", "bold")
    else:
        evictions = counted(len(answer.moves), "eviction")
        page.line(f"Made {evictions}." if applied else f"{evictions} would help. Add --apply to go ahead.", "bold")
        page.line()
        rows = [
            (f"{move.namespace}/{move.pod}", _EFFECTS[move.risk], move.from_host or move.from_node, move.to_host)
            for move in answer.moves
        ]
        page.table(["EVICTED" if applied else "EVICT", "RISK", "FROM", "TO" if applied else "TO, OR AS GOOD"], rows)
    if answer.unrepaired:
        page.heading("Still at risk")
        left = [(_named(each.namespace, each.service), _EFFECTS[each.risk], each.reason) for each in answer.unrepaired]
        page.table(["SERVICE", "RISK", "WHY"], left)
    if answer.stopped:
        page.line()
        page.line(f"Stopped: {answer.stopped}.", BAD)


def _row(finding: Finding) -> tuple[str, str, str, str]:
    loses = f"{finding.lost} of {finding.up}" + (f" ({finding.wanted} wanted)" if finding.wanted > finding.up else "")
    where = finding.host or f"node {finding.node}"
    return where, _named(finding.namespace, finding.service), loses, _EFFECTS[finding.risk]


def _named(namespace: str, service: str) -> str:
    kind, _, name = service.rpartition(" ")
    return f"{kind} {namespace}/{name}"
