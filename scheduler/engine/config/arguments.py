"""A profile's `pluginConfig`, as each plugin's `Args`."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from scheduler.engine.config import upstream
from scheduler.engine.config.registry import Registry
from scheduler.engine.config.schema import API_VERSION, PluginConfig
from scheduler.framework import Arguments, Plugin
from scheduler.objects.strict import SettingError, convert, quoted, suggestion


def read_arguments(
    entries: Sequence[PluginConfig],
    enabled: Collection[str],
    registry: Registry,
    path: str,
    notice: Callable[[str], None],
) -> dict[str, Arguments]:
    """For each enabled plugin. Those given to a plugin that is off are checked too."""
    arguments = {}
    seen = set()
    for index, entry in enumerate(entries):
        name, where = entry.name, f"{path}[{index}]"
        if name in seen:
            raise SettingError(where, f"{quoted(name)} is configured twice")
        seen.add(name)
        if (kind := registry.find(name, where)) is None:
            hint = suggestion(name, registry.names)
            notice(f"The arguments of {quoted(name)} are ignored: Ballast has no such plugin{hint}.")
            continue
        arguments[name] = _convert(kind, dict(entry.args or {}), f"{where}.args", notice)
        if name not in enabled:
            notice(f"The arguments of {name} are ignored where it is not enabled.")
    for name in enabled:
        if name not in arguments and (kind := registry.find(name)) is not None:
            arguments[name] = _convert(kind, {}, f"{path} for {name}", notice)
    return arguments


def _convert(kind: type[Plugin], given: dict[str, Any], path: str, notice: Callable[[str], None]) -> Arguments:
    own_fields = kind.Args.__struct_encode_fields__
    for field, expected in (("apiVersion", API_VERSION), ("kind", f"{kind.name}Args")):
        if field not in own_fields and given.pop(field, expected) != expected:
            raise SettingError(f"{path}.{field}", f"must be {expected}, or left out")
    for field in upstream.ARGUMENTS_OF.get(kind.name, ()):
        if given.pop(field, None) is not None:
            notice(f"The argument {field} of {kind.name} is ignored: it has no meaning in Ballast.")
    return convert(given, kind.Args, path)
