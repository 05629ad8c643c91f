"""Fetches the sandbox's programs from conda-forge, once, into the user's cache."""

import asyncio
import fcntl
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scheduler.objects.errors import UserError

KUBERNETES_VERSION = "1.34.3"

_SERVER = ("kubernetes-server", KUBERNETES_VERSION)
PACKAGES = {
    "actionlint": ("actionlint", "1.7.12"),
    "etcd": ("etcd", "3.4.16"),
    "helm": ("kubernetes-helm", "4.2.0"),
    "kube-apiserver": _SERVER,
    "kube-controller-manager": _SERVER,
    "kube-scheduler": _SERVER,
    "kubectl": ("kubernetes-client", KUBERNETES_VERSION),
    "kubelet": _SERVER,
    "prometheus": ("prometheus", "2.34.0"),
}


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ballast"


def program(name: str, package: tuple[str, str] | None = None) -> Path:
    """The path of a program. One that PACKAGES does not list needs its conda-forge (package, version)."""
    package_name, version = package or PACKAGES[name]
    prefix = cache_directory() / f"{package_name}-{version}"
    complete = prefix / ".complete"
    if not complete.exists():
        try:
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with (prefix.parent / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not complete.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                    _install(f"{package_name} =={version}", prefix)
                    complete.touch()
        except OSError as error:
            raise UserError(f"cannot write to the cache {prefix.parent}: {error.strerror}") from error
    return prefix / "bin" / name


def _install(spec: str, prefix: Path) -> None:
    # On a thread of its own, since the caller may be inside an event loop already.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, _download(spec, prefix)).result()


async def _download(spec: str, prefix: Path) -> None:
    try:
        import rattler
    except ImportError as error:
        raise UserError("the sandbox needs an extra: pip install 'ballast-scheduler[sandbox]'") from error

    print(f"Fetching {spec} from conda-forge into {prefix.parent}", file=sys.stderr)
    downloads = prefix.parent / "downloads"
    try:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        raise UserError(f"cannot fetch {spec} from conda-forge: {' '.join(str(error).split())}") from error
