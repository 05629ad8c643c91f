"""Builds a profile, with plugins of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from msgspec import structs

from plugins.extenders import Extenders, ExtendersArgs
from plugins.node_resources.arguments import FitArgs
from scheduler.engine.config.arguments import read_arguments
from scheduler.engine.config.registry import Registry
from scheduler.engine.config.schema import ProfileSettings
from scheduler.engine.config.selection import Selection
from scheduler.framework import Arguments, Plugin, Profile, Score
from scheduler.objects.strict import SettingError


def build_profile(
    settings: ProfileSettings, extenders: ExtendersArgs, registry: Registry, path: str, notice: Callable[[str], None]
) -> Profile:
    selection = Selection(settings.plugins, registry, f"{path}.plugins", notice)
    arguments = read_arguments(settings.plugin_config, selection.enabled, registry, f"{path}.pluginConfig", notice)
    for name, given in arguments.items():
        if isinstance(given, FitArgs):
            ignored = given.ignored_resources | extenders.ignored_resources
            arguments[name] = structs.replace(given, ignored_resources=ignored)
    extending = (Extenders(extenders),) if extenders.extenders else ()
    plugins = {name: _start(selection.kinds[name], arguments[name], path) for name in selection.enabled}

    def at(point: str) -> tuple[Any, ...]:
        return tuple(plugins[name] for name in selection.at[point])

    everywhere = Profile.of(settings.scheduler_name, [*plugins.values(), *extending])
    return replace(
        everywhere,
        queue_sort=at("queueSort")[0],
        pre_enqueues=at("preEnqueue"),
        filters=at("filter"),
        post_filters=at("postFilter"),
        weights={scorer: selection.weight(scorer) for scorer in at("score")},
        tiered=not (selection.sets_weights or any(each.prioritize_verb for each in extenders.extenders)),
        # A scorer's remarks are about its own choices.
        remarks=tuple(each for each in everywhere.remarks if each in at("score") or not isinstance(each, Score)),
        reserves=at("reserve"),
        permits=at("permit"),
        pre_binds=at("preBind"),
        binds=(*extending, *at("bind")),
    )


def _start(kind: type[Plugin], arguments: Arguments, path: str) -> Plugin:
    try:
        return kind(arguments)
    except Exception as error:
        raise SettingError(path, f"the plugin {kind.name} cannot start: {type(error).__name__}: {error}") from None
