"""Builds the Dockerfile's images with buildah, on a base made here. The base and the layers are cached."""

import hashlib
import subprocess
import tempfile
import tomllib
from pathlib import Path

from scheduler.sandbox.programs import cache_directory

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ARCHIVES_VARIABLE = "BALLAST_IMAGE_ARCHIVES"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
# The Dockerfile's targets, under the names that the chart uses by default.
TARGETS = {"scheduler": f"ballast:{VERSION}", "labeller": f"ballast-labeller:{VERSION}"}
# Made from Debian's build. It is the pods' pause image, and stands in for the one in examples/workloads.
BUSYBOX = "busybox:1.37"


def build(archives):
    """Write each image into the folder, as a file that containerd can import."""
    base = _base()
    for target, name in TARGETS.items():
        _build(name, ROOT, f"--target={target}", f"--build-arg=BASE_IMAGE=localhost/{base}")
        _buildah("push", "--quiet", name, f"docker-archive:{archives / target}.tar:{name}")
    _build(BUSYBOX, "/usr/bin", f"--file={HERE / 'busybox.Dockerfile'}")
    _buildah("push", "--quiet", BUSYBOX, f"docker-archive:{archives / 'busybox'}.tar:{BUSYBOX}")


def _base():
    recipe = HERE / "base_image.sh"
    inputs = [recipe, *sorted(Path("/usr/local/share/ca-certificates").rglob("*.crt"))]
    name = f"ballast-base:{hashlib.sha256(b''.join(map(Path.read_bytes, inputs))).hexdigest()[:12]}"
    if _buildah("inspect", "--type=image", name, check=False, capture_output=True).returncode:
        print("Making the base image. This is done once.", flush=True)
        with tempfile.TemporaryDirectory(prefix="ballast-base-") as context:
            subprocess.run([recipe, f"{context}/base.tar"], stdout=subprocess.DEVNULL, check=True)
            path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
            Path(context, "Dockerfile").write_text(f"FROM scratch\nADD base.tar /\nENV PATH={path}\n")
            _build(name, context, "--layers=false")
    return name


def _build(name, context, *options):
    print(f"Building {name}", flush=True)
    _buildah("build", "--isolation=chroot", "--pull-never", "--layers", f"--tag={name}", *options, context)


def _buildah(*arguments, check=True, **options):
    # Its mounts, and the notes that it keeps in /var/lib whatever its --root, end with the namespace.
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /var/lib && exec "$@"', "sh"]
    storage = ["--storage-driver=overlay", f"--root={cache_directory() / 'images'}", "--runroot=/var/lib/buildah"]
    return subprocess.run([*private, "buildah", *storage, *arguments], check=check, **options)
