import re
import subprocess
import tomllib

import pytest
import yaml

from scheduler.sandbox.programs import program
from tests.deploy.helm import ROOT
from tests.support.chart import CHART

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(path):
    return set(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / path).read_text(), re.MULTILINE))


def names(requirements):
    return {re.match(r"[\w.-]+", each)[0].lower() for each in requirements} - {PROJECT["name"]}


@pytest.mark.parametrize("image", ["build", "labeller", "scheduler"])
def test_the_images_lock_the_versions_that_are_tested(image):
    untested = {name for name, _ in pins(f"deploy/images/{image}.lock") - pins("requirements.lock")}
    assert untested <= {"libvirt-python"}, "run `make image-locks`"


def test_the_labellers_image_has_every_provider_and_the_schedulers_has_none():
    scheduler, labeller = (dict(pins(f"deploy/images/{image}.lock")).keys() for image in ("scheduler", "labeller"))
    extras = PROJECT["optional-dependencies"]
    providers = [name for name in PROJECT["entry-points"]["ballast.host_providers"] if name in extras]

    assert names(PROJECT["dependencies"]) <= scheduler, "run `make image-locks`"
    assert names(each for extra in ("labeller", *providers) for each in extras[extra]) <= labeller
    assert "kopf" not in scheduler


def test_the_chart_has_the_packages_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == PROJECT["version"]


def test_actionlint_accepts_the_workflows():
    workflows = sorted(ROOT.glob(".github/workflows/*.yaml"))
    done = subprocess.run([program("actionlint"), *workflows], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
