"""An explanation, for people."""

from string import ascii_uppercase

from scheduler.analysis.explain import Explanation
from scheduler.analysis.explain.scores import Scoreboard
from scheduler.cli.output import BAD, CAUTION, GOOD, Page, counted, some

_ROOM_FOR_NAMES = 42


def draw(page: Page, answer: Explanation) -> None:
    page.line(*_verdict(answer))
    if answer.message:
        page.line(f"It could not be placed there now: {answer.message}" if answer.state == "bound" else answer.message)
    if answer.gang is not None and answer.gang.message:
        page.line(answer.gang.message[:1].upper() + answer.gang.message[1:])
    if answer.groups:
        page.heading("Why not, once the rest of its gang has room" if answer.gang else "Why not")
        page.table(["NODES", "CAUSES", "SUCH AS"], [(len(g.nodes), g.causes, g.nodes[0]) for g in answer.groups])
        page.heading("Nearest misses")
        page.table(["", ""], [(miss.node, miss.details) for miss in answer.nearest])
    if answer.preemption is not None:
        page.heading("It would preempt")
        page.table([""], [(victim,) for victim in answer.preemption.victims])
    if answer.fixes:
        page.heading("Any one of these would start the gang" if answer.gang else "Any one of these would place it")
        places = (f"fits {fix.node}" + (f" and {fix.nodes - 1:,} more" * (fix.nodes > 1)) for fix in answer.fixes)
        rows = [
            (", and ".join(fix.changes), "" if answer.gang else at)
            for fix, at in zip(answer.fixes, places, strict=True)
        ]
        page.table(["", ""], rows)
    elif answer.groups and answer.state == "unschedulable":
        page.line()
        page.line("No small change to the pod would place it.")
    if answer.preemption_note:
        page.line()
        page.line(f"Preemption: {answer.preemption_note}")
    if answer.scores is not None:
        _draw_scores(page, answer.scores)


def _verdict(answer: Explanation) -> tuple[str, str]:
    pod, of_all = answer.pod, f"{answer.feasible:,} of {counted(answer.nodes, 'node')}"
    match answer.state:
        case "bound":
            return f"{pod} is on {answer.node}. As things stand, it fits on {of_all}.", GOOD
        case "fits":
            how = f"with its gang of {answer.gang.waiting_members}" if answer.gang else f"on {of_all}"
            wait = f"If it stays pending, check that the scheduler {answer.scheduler} is running."
            return f"{pod} is pending, but fits {how}, such as {answer.node}. {wait}", CAUTION
        case "preempts":
            return f"{pod} is pending, and can go on {answer.node} by preemption.", CAUTION
        case "held back":
            return f"{pod} is pending, and is not being tried:", BAD
    if answer.gang is not None:
        return f"{pod} is pending: its gang cannot start.", BAD
    return f"{pod} is pending: it fits on none of {counted(answer.nodes, 'node')}.", BAD


def _draw_scores(page: Page, board: Scoreboard) -> None:
    tiered = any(each.tier for each in board.plugins)
    page.heading("Scores, from 0 to 100" + ". Each tier only breaks the ties of those above it" * tiered)
    rows: list[list[object]] = []
    for place, each in enumerate(board.plugins):
        if tiered and (not place or board.plugins[place - 1].tier != each.tier):
            rows.append([f"{each.tier}:", *[""] * len(board.nodes)])
        weight = f" x{each.weight}" * (each.weight != 1)
        rows.append([f"{'  ' * tiered}{each.plugin}{weight}", *map(str, each.scores)])
    if sum(len(name) + 2 for name in board.nodes) <= _ROOM_FOR_NAMES:
        page.table(["", *board.nodes], rows)
    else:
        letters = ascii_uppercase[: len(board.nodes)]
        page.table(["", *letters], rows)
        page.line()
        page.table(["", ""], list(zip(letters, board.nodes, strict=True)))
    page.line()
    better = board.nodes[1 : 1 + board.beaten_by]
    rank = f"Now {some(better)} would rank higher." if better else f"No node ranks above {board.nodes[0]}."
    page.line(rank if len(board.nodes) > 1 else "No other node fits it.")
