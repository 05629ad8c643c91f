"""A sandbox that stays up for a person to use."""

import shlex
import time
from collections.abc import Sequence

from scheduler.objects.errors import UserError
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.kubelets import Kubelets
from scheduler.sandbox.manifests import HOST_LABEL, Manifest
from scheduler.sandbox.programs import program

_GREETING = """\
A control plane with {nodes} nodes is up at {url}.
kube-scheduler and the controllers are running. Pods that are bound become Ready, but no container is run.

In another terminal:

    export KUBECONFIG={kubeconfig}
    export PATH={kubectl_directory}:"$PATH"
    kubectl get nodes -L {host_label}
    ballast run

Ballast then places the pods that have `schedulerName: ballast`. Ctrl-C here stops the sandbox and deletes it."""


def serve(nodes: Sequence[Manifest]) -> None:
    """Run until interrupted."""
    kubectl = program("kubectl")
    with Sandbox() as sandbox, Kubelets(sandbox):
        try:
            sandbox.create_many(nodes)
        except ApiError as error:
            raise UserError(f"the API server refused a node: {error}") from error
        sandbox.start_controller_manager()
        sandbox.start_kube_scheduler()
        greeting = _GREETING.format(
            nodes=len(nodes),
            url=sandbox.url,
            kubeconfig=shlex.quote(str(sandbox.kubeconfig)),
            kubectl_directory=shlex.quote(str(kubectl.parent)),
            host_label=HOST_LABEL,
        )
        print(greeting, flush=True)
        while not (ended := [process for process in sandbox.workspace.processes if not process.running]):
            time.sleep(0.5)
        raise UserError(f"{ended[0].name} has ended; its log ends: {ended[0].last_words()}")
