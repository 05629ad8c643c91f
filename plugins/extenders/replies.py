"""An extender's answers, read as Go reads JSON: a field's name may be in any case, and null is as good as absent.

Each function raises ValueError if the answer cannot be used.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Raw, json

from scheduler.framework import Reason
from scheduler.objects.text import clipped, printable

_MAX_TEXT_BYTES = 200
_MAX_REASONS = 8
_NO_REASON = "node(s) were rejected by an extender"


class _Fields:
    """One JSON object. Only what is asked for is decoded, since an answer may repeat every Node in full."""

    def __init__(self, text: bytes | Raw) -> None:
        written = json.decode(text or b"null", type=dict[str, Raw] | None) or {}
        self._parts = {name.lower(): part for name, part in written.items()}

    def get(self, name: str, kind: Any) -> Any:
        return json.decode(self._parts.get(name.lower(), b"null"), type=kind | None)

    def part(self, name: str) -> "_Fields":
        return _Fields(self._parts.get(name.lower(), b""))

    def parts(self, name: str) -> list["_Fields"]:
        return [_Fields(item) for item in self.get(name, list[Raw]) or ()]


def _shown(text: str) -> str:
    return clipped(printable(text[: 2 * _MAX_TEXT_BYTES]), _MAX_TEXT_BYTES)


def _answer(body: bytes) -> _Fields:
    if not body:
        raise ValueError("the answer is empty")
    fields = _Fields(body)
    if error := fields.get("Error", str):
        raise ValueError(_shown(error))
    return fields


def rejections(body: bytes, asked: Sequence[str], by_name: bool) -> dict[str, Reason]:
    """Every node that the answer does not list as passing is rejected."""
    answer = _answer(body)
    passed = answer.get("NodeNames", list[str]) if by_name else None
    if passed is None:
        passed = [node.part("metadata").get("name", str) or "" for node in answer.part("Nodes").parts("items")]
    if strangers := set(passed).difference(asked):
        raise ValueError(f"it passed the node {_shown(min(strangers))!r}, which it was not asked about")
    failed = answer.get("FailedNodes", dict[str, str | None]) or {}
    hopeless = answer.get("FailedAndUnresolvableNodes", dict[str, str | None]) or {}
    texts: dict[str, str] = {}
    rejected = {}
    for name in sorted(set(asked).difference(passed)):
        text = hopeless.get(name) or failed.get(name) or _NO_REASON
        # Some extenders write another text for every node, which would flood the pod's condition.
        if text not in texts and len(texts) < _MAX_REASONS:
            texts[text] = _shown(text)
        rejected[name] = Reason(texts.get(text, _NO_REASON), eviction_may_help=name in failed and name not in hopeless)
    return rejected


def priorities(body: bytes) -> list[tuple[str, int]]:
    entries = map(_Fields, json.decode(body, type=list[Raw] | None) or ())
    scores = [(entry.get("Host", str) or "", entry.get("Score", int) or 0) for entry in entries]
    if any(abs(score) >= 2**63 for _, score in scores):
        raise ValueError("a score does not fit in 64 bits")
    return scores


def victim_uids(body: bytes) -> dict[str, list[str]]:
    by_node = _answer(body).get("NodeNameToMetaVictims", dict[str, Raw]) or {}
    return {node: [pod.get("UID", str) for pod in _Fields(each).parts("Pods")] for node, each in by_node.items()}


def binding(body: bytes) -> None:
    _answer(body)
