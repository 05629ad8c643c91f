"""The example plugin, built and installed beside Ballast as the chart installs a package."""

import os
import re
import subprocess
import sys

import pytest
import yaml
from uv import find_uv_bin

from scheduler import framework
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.config.builders import EXAMPLES
from tests.support.pods import wait_until_bound, wait_until_unschedulable

PACKAGE = EXAMPLES / "plugin"
GUIDE = (EXAMPLES.parent / "docs/plugins.md").read_text()


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    wheels, target = tmp_path_factory.mktemp("wheels"), tmp_path_factory.mktemp("plugins")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", wheels], cwd=PACKAGE, check=True)
    install = [find_uv_bin(), "pip", "install", f"--python={sys.executable}", "--no-deps", f"--target={target}"]
    subprocess.run([*install, *wheels.glob("*.whl")], check=True)
    return {"PYTHONPATH": str(target)}


def test_the_examples_own_test_passes():
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    subprocess.run(command, cwd=PACKAGE, env={**os.environ, "PYTHONPATH": str(EXAMPLES.parent)}, check=True)


def test_the_guide_shows_the_example_as_it_is():
    for name in ("ballast_tenants.py", "test_tenants.py"):
        assert (PACKAGE / name).read_text() in GUIDE


def test_the_installed_plugin_keeps_tenants_apart(cluster, start_ballast, environment):
    def of(tenant):
        return pod(tenant, labels={"example.com/tenant": tenant})

    start_ballast(yaml.safe_load((PACKAGE / "config.yaml").read_text()), environment=environment)
    cluster.create_many([node("large", cpu=64), node("small", cpu=1), of("red"), of("blue")])
    assert {wait_until_bound(cluster, "red"), wait_until_bound(cluster, "blue")} == {"large", "small"}

    cluster.create(of("green"))
    assert "2 node(s) ran another tenant's pods" in wait_until_unschedulable(cluster, "green")["message"]
    freed = wait_until_bound(cluster, "red")
    cluster.delete("Pod", "red", grace=0)
    assert wait_until_bound(cluster, "green") == freed


def test_the_guides_other_plugins_work():
    names = dict(vars(framework))
    for code in re.findall(r"```python\n(class .*?)```", GUIDE, re.DOTALL):
        exec(code, names)
    world = World(
        node("a"), node("b", labels={"disk": "nvme"}), profile=profile_with(names["FastDisks"](), names["Approval"]())
    )
    (asked,) = world.put(pod("p", annotations={"example.com/disk": "nvme"})).run().open_calls(framework.HttpCall)
    assert world.bound == {}
    world.reply(asked, framework.Response(200, b""))
    assert world.bound == {"p": "b"}
