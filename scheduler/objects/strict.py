"""From plain values to structs, with errors that name the field by its path."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from scheduler.objects.decoding import decode_hook
from scheduler.objects.text import clipped

T = TypeVar("T")

_AT = re.compile(r"(.*?)(?: - at `(?:key` in `)?\$(.*)`)?\Z", re.DOTALL)
_MAX_QUOTED_BYTES = 100


class SettingError(Exception):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path.lstrip('.')}: {problem}" if path else problem)


def quoted(value: object) -> str:
    return clipped(repr(value), _MAX_QUOTED_BYTES)


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name[:_MAX_QUOTED_BYTES].lower(), by_lower_case, n=1, cutoff=0.75)
    return f" (did you mean {by_lower_case[close[0]]}?)" if close else ""


def convert(value: Any, kind: type[T], path: str = "") -> T:
    """Unknown fields are refused at every depth, even in structs that ignore them when they come from the API."""
    _refuse_unknown_names(value, inspect.type_info(kind), path)
    try:
        return msgspec.convert(value, kind, dec_hook=_decode)
    except msgspec.ValidationError as error:
        problem, where = _AT.findall(str(error))[0]
        raise SettingError(path + where, clipped(problem, 4 * _MAX_QUOTED_BYTES)) from None


def _decode(kind: Any, value: Any) -> Any:
    return kind.parse(value) if hasattr(kind, "parse") else decode_hook(kind, value)


def _refuse_unknown_names(value: Any, kind: inspect.Type, path: str) -> None:
    match kind, value:
        case inspect.StructType(fields=fields, tag_field=None), dict():
            known = {field.encode_name: field.type for field in fields}
            for name, part in value.items():
                where = f"{path}.{clipped(name, _MAX_QUOTED_BYTES)}"
                if name not in known:
                    raise SettingError(where, f"unknown field{suggestion(name, known)}")
                _refuse_unknown_names(part, known[name], where)
        case inspect.CollectionType(item_type=item_type), list():
            for index, item in enumerate(value):
                _refuse_unknown_names(item, item_type, f"{path}[{index}]")
        case inspect.DictType(value_type=value_type), dict():
            for name, part in value.items():
                _refuse_unknown_names(part, value_type, f"{path}.{clipped(name, _MAX_QUOTED_BYTES)}")
        case inspect.LiteralType(values=choices), str() if value not in choices:
            raise SettingError(path, f"must be one of {', '.join(map(str, choices))}, and is {quoted(value)}")
        case inspect.UnionType(types=members), dict() | list():
            for choice in members:
                _refuse_unknown_names(value, choice, path)
        case inspect.Metadata(type=inner), _:
            _refuse_unknown_names(value, inner, path)
