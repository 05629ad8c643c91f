"""Which plugins run at each extension point, in what order and at what weight, by kube-scheduler's rules."""

from collections.abc import Callable

from scheduler.engine.config import upstream
from scheduler.engine.config.registry import Registry
from scheduler.engine.config.schema import PluginSet, PluginSets
from scheduler.framework import Bind, Filter, Permit, Plugin, PostFilter, PreBind, PreEnqueue, QueueSort, Reserve, Score
from scheduler.objects.strict import SettingError, quoted, suggestion

POINTS: dict[str, type[Plugin]] = {
    "preEnqueue": PreEnqueue,
    "queueSort": QueueSort,
    "filter": Filter,
    "postFilter": PostFilter,
    "score": Score,
    "reserve": Reserve,
    "permit": Permit,
    "preBind": PreBind,
    "bind": Bind,
}
"""Those that a file can name. Ballast's other points take every plugin that is on."""
_FOLLOWS = {"preFilter": "filter", "preScore": "score"}
_MULTI_POINT = "multiPoint"


class Selection:
    def __init__(self, sets: PluginSets, registry: Registry, path: str, notice: Callable[[str], None]) -> None:
        self._sets = sets.by_point()
        self._registry = registry
        self._path = path
        self._notice = notice
        self.kinds: dict[str, type[Plugin]] = {}
        for name in registry.defaults:
            self._find(name, path)
        for point, listed in self._sets.items():
            self._check(point, listed)
        self._everywhere = self._multi_point()
        self.at = {point: self._names_at(point) for point in POINTS}
        self._check_required_points()
        self._report_preparations()
        self._report_rules_lost_to_a_star()

    @property
    def enabled(self) -> list[str]:
        """Each plugin that runs anywhere."""
        running = {name for names in self.at.values() for name in names}
        named = [entry.name for point in POINTS for entry in self._sets[point].enabled if entry.name in self.kinds]
        only_elsewhere = {name for name in self._everywhere if not issubclass(self.kinds[name], (*POINTS.values(),))}
        candidates = dict.fromkeys([*self._everywhere, *named, *self.at["queueSort"]])
        return [name for name in candidates if name in running or name in named or name in only_elsewhere]

    @property
    def sets_weights(self) -> bool:
        return any(self._listed_weight(name) for name in self.at["score"])

    def weight(self, scorer: Score[str]) -> int:
        listed = self._listed_weight(scorer.name)
        # To kube-scheduler, naming one of its plugins with no weight sets the weight to 1.
        return listed or (1 if listed == 0 and scorer.name in upstream.IN_KUBE_SCHEDULER else scorer.default_weight)

    def _listed_weight(self, name: str) -> int | None:
        entries = (*self._sets["score"].enabled, *self._sets[_MULTI_POINT].enabled)
        return next((entry.weight for entry in entries if entry.name == name), None)

    def _multi_point(self) -> list[str]:
        """A default that is named again keeps its place, unless it was disabled as well."""
        listed = self._sets[_MULTI_POINT]
        kept = [name for name in self._registry.defaults if not listed.disables(name)]
        return list(dict.fromkeys([*kept, *(entry.name for entry in listed.enabled if entry.name in self.kinds)]))

    def _names_at(self, point: str) -> list[str]:
        """First those that the point names again, then the rest of multiPoint, then the point's own."""
        listed = self._sets[point]
        named = [entry.name for entry in listed.enabled if self._serves(entry.name, point)]
        inherited = [name for name in self._everywhere if self._serves(name, point) and not listed.disables(name)]
        return list(dict.fromkeys([*(name for name in named if name in inherited), *inherited, *named]))

    def _serves(self, name: str, point: str) -> bool:
        base = POINTS.get(_FOLLOWS.get(point, point))
        return name in self.kinds and (point == _MULTI_POINT or bool(base and issubclass(self.kinds[name], base)))

    def _find(self, name: str, path: str) -> bool:
        if name not in self.kinds and (kind := self._registry.find(name, path)) is not None:
            self.kinds[name] = kind
        return name in self.kinds

    def _check(self, point: str, listed: PluginSet) -> None:
        seen = set()
        for index, entry in enumerate(listed.enabled):
            name, path = entry.name, f"{self._path}.{point}.enabled[{index}]"
            if name in seen:
                raise SettingError(path, f"{name} is listed twice")
            seen.add(name)
            if not self._find(name, path):
                if name not in upstream.POINTS_OF:
                    raise SettingError(path, f"no plugin named {quoted(name)} is installed{self._similar(name)}")
                self._notice(f"The plugin {name} is ignored: Ballast does not have it.")
            elif not self._serves(name, point):
                if point not in upstream.POINTS_OF.get(name, ()):
                    raise SettingError(path, f"{name} is not a {point} plugin; enable it under multiPoint")
                self._notice(f"{name} is ignored at {point}: in Ballast it has no such step.")
        for name in (entry.name for entry in listed.disabled):
            if name != "*" and name not in upstream.POINTS_OF and name not in self._registry.names:
                self._notice(f"Disabling {quoted(name)} has no effect: there is no such plugin{self._similar(name)}.")

    def _similar(self, name: str) -> str:
        return suggestion(name, self._registry.names)

    def _check_required_points(self) -> None:
        if not self.at["queueSort"] and self._sets["queueSort"].enabled:
            # Its replacement sorts the queue only in kube-scheduler.
            self.at["queueSort"] = [name for name in self._registry.defaults if self._serves(name, "queueSort")]
        if len(sorters := self.at["queueSort"]) != 1:
            found = " and ".join(sorters) or "none"
            raise SettingError(f"{self._path}.queueSort", f"exactly one plugin must be enabled, and there is {found}")
        if not self.at["bind"]:
            raise SettingError(f"{self._path}.bind", "a plugin must be enabled, such as DefaultBinder")

    def _report_preparations(self) -> None:
        for before, point in _FOLLOWS.items():
            listed, running = self._sets[before], self.at[point]
            needless = any(self._serves(entry.name, point) and entry.name not in running for entry in listed.enabled)
            if needless or any(listed.disables(name) and not listed.enables(name) for name in running):
                self._notice(f"plugins.{before} is ignored: that step runs for exactly the plugins at {point}.")

    def _report_rules_lost_to_a_star(self) -> None:
        """A list written for kube-scheduler leaves Ballast's own filters out without meaning to."""
        named = {entry.name for point in (_MULTI_POINT, "filter") for entry in self._sets[point].disabled}
        for name in sorted(
            set(self._registry.defaults).difference(upstream.IN_KUBE_SCHEDULER, self.at["filter"], named)
        ):
            if self._serves(name, "filter"):
                self._notice(f"Disabling * also switches off the rules that {name} checks. List it to keep them.")
