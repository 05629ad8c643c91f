"""`ballast plan`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from scheduler.cli import options
from scheduler.cli.progress import progress
from scheduler.objects.errors import UserError


def command(
    files: Annotated[
        list[Path] | None,
        Option("--filename", "-f", metavar="FILE", help="Manifests, a folder of them, or - for standard input."),
    ] = None,
    further: Annotated[list[Path] | None, Argument(metavar="FILE", help="More files, after -f.")] = None,
    without_host: Annotated[list[str] | None, Option(metavar="NAME", help="Lose a host. May be repeated.")] = None,
    without_zone: Annotated[list[str] | None, Option(metavar="NAME", help="Lose a zone. May be repeated.")] = None,
    without_node: Annotated[list[str] | None, Option(metavar="NAME", help="Lose a node. May be repeated.")] = None,
    more: Annotated[int, Option(metavar="N", min=0, help="Count up to this many more replicas of each.")] = 1000,
    namespace: options.Namespace = None,
    cluster: options.ClusterFiles = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    output: options.Output = options.Format.TABLE,
) -> None:
    """Say whether workloads would fit, or survive an outage.

    It writes nothing. Exits with 1 if a pod would not fit, or would preempt another.
    """
    paths = [*(files or ()), *(further or ())]
    if not (paths or without_host or without_zone or without_node):
        raise UserError("give manifests with -f, or one of --without-host, --without-zone and --without-node")
    if Path("-") in paths and Path("-") in (cluster or ()):
        raise UserError("standard input can serve -f or --cluster, but not both")
    with progress("Starting") as report:
        from scheduler.analysis.plan import Outage, plan
        from scheduler.cli.inputs import load_inputs, read_snapshots
        from scheduler.cli.output import show
        from scheduler.cli.pages.plan import draw

        manifests = read_snapshots(paths, report) if paths else None
        inputs = load_inputs(cluster, config, kubeconfig, context, report)
        report("Loading the cluster")
        simulation = inputs.simulation()
        outage = Outage(without_host or (), without_zone or (), without_node or ())
        answer = plan(simulation, manifests, outage, namespace or inputs.namespace, more, report)
    every_pod = output is options.Format.WIDE
    show(answer, output, partial(draw, every_pod=every_pod), inputs.configuration_source, simulation.notes)
    if answer.preempted or not answer.fits:
        raise Exit(options.FINDING)
