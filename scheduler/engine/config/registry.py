"""Plugins by name: the built-in ones, and those of other packages."""

import inspect
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points

import plugins
from scheduler.framework import Plugin
from scheduler.objects.strict import SettingError

ENTRY_POINTS = "ballast.plugins"


class Registry:
    """Another package's plugin is imported only if the configuration names it."""

    def __init__(self) -> None:
        self.defaults = [kind.name for kind in plugins.DEFAULTS]
        self._built_in = {kind.name: kind for kind in (*plugins.DEFAULTS, *plugins.OPT_IN)}

    @cached_property
    def _installed(self) -> list[EntryPoint]:
        return list(entry_points(group=ENTRY_POINTS))

    @property
    def names(self) -> list[str]:
        return [*self._built_in, *(entry.name for entry in self._installed)]

    def find(self, name: str, path: str = "") -> type[Plugin] | None:
        if name in self._built_in:
            return self._built_in[name]
        entries = [entry for entry in self._installed if entry.name == name]
        if len(targets := sorted({entry.value for entry in entries})) > 1:
            raise SettingError(path, f"more than one package provides the plugin {name}: {', '.join(targets)}")
        try:
            return _load(entries[0]) if entries else None
        except (Exception, SystemExit) as error:
            problem = f"the plugin {name} ({targets[0]}) cannot be loaded: {type(error).__name__}: {error}"
            raise SettingError(path, problem) from None


def _load(entry: EntryPoint) -> type[Plugin]:
    kind = entry.load()
    if not (isinstance(kind, type) and issubclass(kind, Plugin)):
        raise TypeError("it is not a subclass of scheduler.framework.Plugin")
    if inspect.isabstract(kind):
        raise TypeError(f"it does not define {', '.join(sorted(vars(kind)['__abstractmethods__']))}")
    if kind.name != entry.name:
        raise TypeError(f"its entry point must have the plugin's own name, {kind.name}")
    return kind
