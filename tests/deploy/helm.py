"""Renders the chart with the real Helm."""

import json
import subprocess

import yaml

from scheduler.sandbox.programs import program
from tests.support.chart import CHART, NAMESPACE

ROOT = CHART.parents[2]
POLICIES = yaml.safe_load((ROOT / "examples/policies/tenants.yaml").read_text())["policies"]
# Every optional part that needs no other project's kinds.
EVERYTHING = {
    "plugins": {"packages": ["example-plugin==1.0"], "pipSecret": "index"},
    "labeller": {"provider": "vsphere", "existingSecret": "vcenter", "caBundle": "PEM", "webhook": {"enabled": True}},
    "monitoring": {"dashboard": {"enabled": True}},
    "policies": POLICIES,
    "rebalance": {"enabled": True},
}


class HelmError(Exception):
    pass


def run_helm(*arguments, stdin=""):
    done = subprocess.run([program("helm"), *arguments], input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise HelmError(done.stderr)
    return done.stdout


def template(release="ballast", kube_version="", **values):
    options = ["--namespace", NAMESPACE, "--kube-version", kube_version, "--values", "-"]
    return run_helm("template", release, CHART, *options, stdin=json.dumps(values))


def render(*kinds, release="ballast", **values):
    """The objects of these kinds, or of all kinds."""
    objects = yaml.safe_load_all(template(release, **values))
    return [each for each in objects if each and (not kinds or each["kind"] in kinds)]


def one(kind, name="ballast", **values):
    [found] = [each for each in render(kind, **values) if each["metadata"]["name"] == name]
    return found


def alert_rules(provider="vsphere", **settings):
    values = {"labeller": {"provider": provider}, "monitoring": {"prometheusRule": {"enabled": True, **settings}}}
    return one("PrometheusRule", **values)["spec"]


def by_name(spec):
    return {rule["alert"]: rule for group in spec["groups"] for rule in group["rules"]}
