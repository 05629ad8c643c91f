"""`ballast rebalance`."""

from functools import partial
from typing import Annotated

from typer import Exit, Option

from scheduler.cli import options
from scheduler.cli.progress import progress
from scheduler.objects.errors import UserError


def command(
    apply: Annotated[bool, Option("--apply", help="Evict the pods, one at a time.")] = False,
    max_evictions: Annotated[int, Option(metavar="N", min=1, help="With --apply, stop after this many.")] = 10,
    ready_timeout: Annotated[
        int, Option(metavar="SECONDS", min=1, help="With --apply, stop if a replacement is not Ready by then.")
    ] = 300,
    delete_emptydir_data: Annotated[
        bool, Option("--delete-emptydir-data", help="Also move pods with an emptyDir, whose data is lost.")
    ] = False,
    namespace: options.OnlyNamespace = None,
    cluster: options.ClusterFiles = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    output: options.Output = options.Format.TABLE,
) -> None:
    """Find the fewest evictions that repair the audit's findings.

    It only prints, unless given --apply. Exits with 1 if evictions are called for and were not all made.
    """
    if apply and cluster:
        raise UserError("--apply acts on the live cluster, so --cluster cannot go with it")
    with progress("Starting") as report:
        from scheduler.analysis.rebalance import rebalance
        from scheduler.cli.inputs import load_inputs
        from scheduler.cli.output import show
        from scheduler.cli.pages.audit import draw_rebalancing

        if apply:
            from scheduler.cli.applying import Applier
            from scheduler.cli.live import with_client

            applier = partial(Applier, config=config, namespace=namespace, delete_local_data=delete_emptydir_data)
            limited = partial(applier, most_evictions=max_evictions, ready_seconds=ready_timeout, report=report)
            answer, inputs, simulation = with_client(kubeconfig, context, lambda client: limited(client).run())
        else:
            inputs = load_inputs(cluster, config, kubeconfig, context, report)
            simulation = inputs.simulation()
            answer = rebalance(simulation, namespace, delete_emptydir_data, report)
    show(answer, output, partial(draw_rebalancing, applied=apply), inputs.configuration_source, simulation.notes)
    if answer.stopped or (answer.moves and not apply):
        raise Exit(options.FINDING)
