"""What the labeller would write, as a table."""

import asyncio
import sys

from scheduler.hosts.inventory import Node
from scheduler.hosts.labels import label_value
from scheduler.hosts.lists import NODES, list_all
from scheduler.hosts.options import Options
from scheduler.hosts.provider import Provider
from scheduler.hosts.redaction import describe, redacted
from scheduler.kube.client import connect
from scheduler.objects.errors import UserError
from scheduler.objects.text import printable


def print_plan(provider: Provider, options: Options) -> None:
    nodes = asyncio.run(_nodes(options))
    try:
        inventory = provider.inventory()
    except Exception as error:
        raise UserError(f"cannot read the inventory: {describe(error)}") from error

    rows = [["NODE", "HOST", "CHANGE", "MATCHED BY"]]
    for node in nodes:
        match = inventory.locate(node)
        value = label_value(match.host) if match.host else None
        how = match.how if value in (None, match.host) else f"{match.how} (the host's own name is {match.host})"
        rows.append([node.name, value or "<unknown>", _change(node.labels.get(options.label), value), printable(how)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())
    for problem in inventory.problems:
        print(f"warning: {printable(redacted(problem))}", file=sys.stderr)


def _change(current: str | None, value: str | None) -> str:
    if not current:
        return "add" if value else "none"
    if value is None:
        return f"keep {current}"
    return "none" if value == current else f"replace {current}"


async def _nodes(options: Options) -> list[Node]:
    async with connect(options.kubeconfig, options.context) as client:
        return [Node.from_body(body) async for body in list_all(client, NODES)]
