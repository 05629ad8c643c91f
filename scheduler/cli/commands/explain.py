"""`ballast explain`."""

from typing import Annotated

from typer import Argument, Exit

from scheduler.cli import options
from scheduler.cli.progress import progress


def command(
    pod: Annotated[str, Argument(metavar="POD", help="NAME, pod/NAME or NAMESPACE/NAME.")],
    namespace: options.Namespace = None,
    cluster: options.ClusterFiles = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    output: options.Output = options.Format.TABLE,
) -> None:
    """Say why a pod is pending, or how its node scores.

    Exits with 1 if the pod fits nowhere as things stand.
    """
    with progress("Starting") as report:
        from scheduler.analysis.explain import explain
        from scheduler.cli.inputs import load_inputs
        from scheduler.cli.output import show
        from scheduler.cli.pages.explain import draw

        inputs = load_inputs(cluster, config, kubeconfig, context, report)
        report("Asking the scheduler")
        simulation = inputs.simulation()
        prefix, _, name = pod.rpartition("/")
        written = "" if prefix in ("po", "pod", "pods") else prefix
        answer = explain(simulation, name, written or namespace or inputs.namespace)
    show(answer, output, draw, inputs.configuration_source, simulation.notes)
    if answer.state not in ("bound", "fits"):
        raise Exit(options.FINDING)
