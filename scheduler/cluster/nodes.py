"""Nodes as columns."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from scheduler.cluster.arrays import Amounts, Mask, Rows
from scheduler.cluster.columns import Column
from scheduler.cluster.journal import Journal
from scheduler.cluster.resource_columns import ResourceColumns
from scheduler.objects.affinity import NodeRules
from scheduler.objects.node import Node
from scheduler.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, Requirement
from scheduler.objects.taints import Taint, Toleration

V = TypeVar("V", bound=Hashable)

_MAX_COLUMNS = 256


def _name(node: Node) -> str:
    return node.name


def _hard_taints(node: Node) -> tuple[Taint, ...]:
    return tuple(taint for taint in node.taints if taint.forbids_scheduling)


class NodeTable:
    """A node name keeps its row for as long as it has a Node or any pod, so pods may come before their node."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.live: Mask = np.zeros(0, dtype=np.bool_)
        """Which rows have a Node."""
        self.allocatable = ResourceColumns()
        self.requested = ResourceColumns()
        self.node_changes = Journal()
        self.row_changes = Journal()
        """Changes to a node or to the pods on it."""
        self._nodes: list[Node | None] = []
        self._rows_by_name: dict[str, int] = {}
        self._free: list[int] = []
        self._live_rows: Rows | None = None
        self._columns: dict[Hashable, Column[Any]] = {}

    def __len__(self) -> int:
        """The length of every column. Some rows are empty."""
        return len(self.names)

    def __contains__(self, name: str) -> bool:
        """Whether the name has a row, with or without a Node."""
        return name in self._rows_by_name

    def __getitem__(self, row: int) -> Node:
        node = self._nodes[row]
        if node is None:
            raise LookupError(f"row {row} has no node")
        return node

    @property
    def rows(self) -> Rows:
        """The rows of all the nodes."""
        if self._live_rows is None:
            self._live_rows = np.flatnonzero(self.live)
        return self._live_rows

    def rows_named(self, *names: str) -> Rows:
        """The rows of those of the nodes that exist."""
        rows = np.array([self._rows_by_name[name] for name in names if name in self._rows_by_name], dtype=np.intp)
        return rows[self.live[rows]]

    def row_of(self, name: str) -> int:
        """The row of a node, or of the node that a pod in the ledger names."""
        return self._rows_by_name[name]

    def label(self, key: str) -> Column[str]:
        return self._column(key, lambda node: node.labels.get(key))

    def column(self, read: Callable[[Node], V | None]) -> Column[V]:
        """Any property of a node as a column. It is kept under `read`, so pass the same function each time."""
        return self._column(read, read)

    def _column(self, key: Hashable, read: Callable[[Node], V | None]) -> Column[V]:
        column = self._columns.get(key)
        if column is None:
            if len(self._columns) == _MAX_COLUMNS:
                del self._columns[next(iter(self._columns))]
            column = self._columns[key] = Column(read, self._nodes)
        return column

    def shortfall(self, resource: str, amount: int, rows: Rows) -> Amounts:
        """How much more each row would need, to have that amount free. Zero or less where it has."""
        return self.requested[resource][rows] + amount - self.allocatable[resource][rows]

    def tolerated(self, tolerations: tuple[Toleration, ...], rows: Rows) -> Mask:
        """Which of the rows have no taint that forbids a pod with these tolerations."""
        return self.column(_hard_taints).map(
            lambda taints: all(t.tolerated_by(tolerations) for t in taints or ()), rows
        )

    def allowed_by(self, rules: NodeRules, rows: Rows) -> Mask:
        allowed = self.meeting(LabelSelector(rules.labels).requirements, rows)
        return allowed if rules.required is None else allowed & self.matching(rules.required, rows)

    def matching(self, selector: NodeSelector, rows: Rows) -> Mask:
        matches = np.zeros(len(rows), dtype=np.bool_)
        for term in selector.node_selector_terms:
            matches |= self.matching_term(term, rows)
        return matches

    def matching_term(self, term: NodeSelectorTerm, rows: Rows) -> Mask:
        if not (term.match_expressions or term.match_fields) or not term.well_formed:
            return np.zeros(len(rows), dtype=np.bool_)
        matches = self.meeting(term.match_expressions, rows)
        for field in term.match_fields:
            matches &= (
                _accepting(field, self.column(_name), rows) if field.key == "metadata.name" else field.accepts("")
            )
        return matches

    def meeting(self, requirements: tuple[Requirement, ...], rows: Rows) -> Mask:
        """Which of the rows have labels that meet all the requirements."""
        matches = np.ones(len(rows), dtype=np.bool_)
        for requirement in requirements:
            matches &= _accepting(requirement, self.label(requirement.key), rows)
        return matches

    def claim_row(self, name: str) -> int:
        row = self._rows_by_name.get(name)
        if row is None:
            if not self._free:
                self._grow()
            row = self._rows_by_name[name] = self._free.pop()
            self.names[row] = name
        return row

    def release_row_if_unused(self, row: int) -> None:
        if self._nodes[row] is None and not self.requested["pods"][row]:
            del self._rows_by_name[self.names[row]]
            self.names[row] = ""
            self._free.append(row)

    def set_node(self, name: str, node: Node | None) -> None:
        row = self.claim_row(name)
        old, self._nodes[row] = self._nodes[row], node
        if old is not None:
            self.allocatable.add(row, old.allocatable, -1)
        if node is not None:
            self.allocatable.add(row, node.allocatable, 1)
        if (old is None) != (node is None):
            self.live[row] = node is not None
            self._live_rows = None
        for key, column in list(self._columns.items()):
            try:
                column.update(row, node)
                spent = len(column.values) > 2 * len(self)  # Mostly the values of nodes that are gone.
            except Exception:
                spent = True  # A plugin's function broke. It will again when rebuilt, in an attempt that can fail.
            if spent:
                del self._columns[key]
        self.node_changes.note(row)
        self.row_changes.note(row)
        self.release_row_if_unused(row)

    def _grow(self) -> None:
        size = len(self)
        extra = size // 16 + 8  # Small steps, since empty rows slow every whole-column operation.
        self.names += [""] * extra
        self._nodes += [None] * extra
        self._free += reversed(range(size, size + extra))
        self.live = np.pad(self.live, (0, extra))
        self.allocatable.grow(size + extra)
        self.requested.grow(size + extra)
        self._columns.clear()
        self.node_changes.note_all()
        self.row_changes.note_all()


def _accepting(requirement: Requirement, column: Column[str], rows: Rows) -> Mask:
    """Sets of values are looked up, as a column such as the hostname has as many values as nodes."""
    match requirement.operator:
        case "In":
            return column.among(requirement.values, rows)
        case "NotIn":
            return ~column.among(requirement.values, rows)
        case "DoesNotExist":
            return column.among([None], rows)
        case "Exists":
            return ~column.among([None], rows)
    return column.map(requirement.accepts, rows)
