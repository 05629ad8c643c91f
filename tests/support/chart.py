"""The Helm chart's service account and rights, so that tests run Ballast with no more than it has in production."""

import subprocess
from pathlib import Path

import yaml

from scheduler.sandbox.manifests import namespace
from scheduler.sandbox.programs import program

CHART = Path(__file__).parents[2] / "deploy/helm/ballast"
NAMESPACE = "ballast-system"
SERVICE_ACCOUNT = "ballast"
RIGHTS = {"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Lease"}


def install_rights(sandbox):
    """Create the chart's namespace, service accounts and RBAC, and return what was created."""
    command = [program("helm"), "template", "ballast", CHART, "--namespace", NAMESPACE]
    rendered = yaml.safe_load_all(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    rights = [each for each in rendered if each and each["kind"] in RIGHTS]
    return [sandbox.create(each) for each in (namespace(NAMESPACE), *rights)]
