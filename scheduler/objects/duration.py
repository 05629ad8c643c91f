"""Lengths of time as Kubernetes writes them: "15s", "1m30s", "100ms"."""

import re
from typing import Self

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(rf"(\d{{1,19}}(?:\.\d*)?|\.\d+)({'|'.join(_SECONDS)})", re.ASCII)
_WHOLE = re.compile(rf"\+?(?:0|(?:{_PART.pattern}){{1,8}})", re.ASCII)


class Duration(float):
    """Seconds, never below zero. As the type of a field in a configuration, it is read from text."""

    @classmethod
    def parse(cls, text: object) -> Self:
        if not isinstance(text, str) or not _WHOLE.fullmatch(text):
            raise ValueError("expected a duration with its unit, such as 15s, 500ms or 1m30s")
        return cls(sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text)))
