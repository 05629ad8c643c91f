from pathlib import Path

import pytest

from scheduler.engine.config import configuration_from
from scheduler.objects.errors import UserError
from scheduler.sandbox.manifests import scheduler_config

EXAMPLES = Path(__file__).parents[2] / "examples"


def configured(**fields):
    return configuration_from(scheduler_config(**fields), "file")


def with_plugins(arguments=None, **points):
    """The fields of a configuration with one profile."""
    plugin_config = [{"name": name, "args": args} for name, args in (arguments or {}).items()]
    return {"profiles": [{"plugins": points, "pluginConfig": plugin_config}]}


def profile(arguments=None, **points):
    return configured(**with_plugins(arguments, **points)).profiles[0]


def listing(enabled=(), disabled=(), **weights):
    entries = [{"name": name} for name in enabled] + [{"name": name, "weight": w} for name, w in weights.items()]
    return {"enabled": entries, "disabled": [{"name": name} for name in disabled]}


def names(plugins):
    return [plugin.name for plugin in plugins]


def refusal(**fields):
    with pytest.raises(UserError) as caught:
        configured(**fields)
    return str(caught.value)
