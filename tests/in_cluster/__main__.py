"""`make test-in-cluster`: builds the images, then runs this folder's tests in private namespaces."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from scheduler.objects.errors import UserError
from scheduler.sandbox.programs import program
from tests.in_cluster import images, machine

HERE = Path(__file__).parent
PROGRAMS = ("etcd", "helm", "kube-apiserver", "kubectl", "kubelet")


def main(pytest_arguments):
    machine.require_rights()
    machine.install_debian_packages()
    for name in PROGRAMS:
        program(name)  # The namespaces have no network to fetch it through.
    with tempfile.TemporaryDirectory(prefix="ballast-images-") as archives, machine.removing_new_cgroups():
        images.build(Path(archives))
        pytest = [sys.executable, "-m", "pytest", "-o", f"testpaths={HERE}", "--verbose", *pytest_arguments]
        command = [*machine.UNSHARE, HERE / "private_machine.sh", *pytest]
        return subprocess.run(command, env={**os.environ, images.ARCHIVES_VARIABLE: archives}).returncode


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        try:
            sys.exit(main(sys.argv[1:]))
        except (UserError, subprocess.CalledProcessError) as error:
            sys.exit(f"test-in-cluster: {error}")
    sys.exit("test-in-cluster: interrupted")
