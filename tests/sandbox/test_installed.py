"""Ballast as a user gets it: with no extras, in an environment of its own, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.manifests import node, pod
from tests.support.pods import wait_until_bound

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(directory):
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={directory}", cwd=CHECKOUT)
    return next(directory.glob("*.whl"))


def git_url(directory):
    """A repository of the files that the checkout's package is made from, so that it works on any copy of them."""
    git = ["git", f"--git-dir={directory / '.git'}", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run("git", "init", "--quiet", directory)
    run(*git, f"--work-tree={CHECKOUT}", "add", "pyproject.toml", "README.md", "scheduler", "plugins", cwd=CHECKOUT)
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Test")
    return f"git+{directory.as_uri()}"


@pytest.fixture(scope="module", params=[wheel, git_url])
def installed(request, tmp_path_factory):
    """The path of the `ballast` command."""
    environment = tmp_path_factory.mktemp("environment")
    source = request.param(tmp_path_factory.mktemp("source"))
    run(find_uv_bin(), "venv", "--quiet", f"--python={sys.executable}", environment)
    locked = f"--constraints={CHECKOUT / 'requirements.lock'}"
    run(find_uv_bin(), "pip", "install", "--quiet", f"--python={environment}", locked, source, cwd=environment)
    return environment / "bin/ballast"


def test_the_installed_command_binds_a_pod(installed, cluster, ballast_token):
    ballast = Ballast(cluster, kubeconfig=cluster.kubeconfig_with({"token": ballast_token}), executable=[installed])
    ballast.start()
    cluster.create_many([node("a"), pod("web")])
    assert wait_until_bound(cluster, "web") == "a"


def test_the_sandbox_names_the_extra_that_it_lacks(installed, tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    result = subprocess.run([installed, "sandbox"], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == "ballast: the sandbox needs an extra: pip install 'ballast-scheduler[sandbox]'\n"
