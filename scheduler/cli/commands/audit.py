"""`ballast audit`."""

from typer import Exit

from scheduler.cli import options
from scheduler.cli.progress import progress


def command(
    namespace: options.OnlyNamespace = None,
    cluster: options.ClusterFiles = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    output: options.Output = options.Format.TABLE,
) -> None:
    """List the services that one host's loss would harm.

    Exits with 1 if there are any, or if a replica's host is unknown.
    """
    with progress("Starting") as report:
        from scheduler.analysis.audit import audit
        from scheduler.analysis.gaps import note_audit_gaps
        from scheduler.analysis.services import host_label_of
        from scheduler.cli.inputs import load_inputs
        from scheduler.cli.output import show
        from scheduler.cli.pages.audit import draw_audit

        inputs = load_inputs(cluster, config, kubeconfig, context, report)
        report("Checking each service")
        simulation = inputs.simulation()
        note_audit_gaps(simulation, namespace)
        answer = audit(simulation.view, host_label_of(inputs.configuration.profiles), namespace)
    show(answer, output, draw_audit, inputs.configuration_source, simulation.notes)
    if not answer.safe:
        raise Exit(options.FINDING)
