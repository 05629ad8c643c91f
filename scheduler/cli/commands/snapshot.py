"""`ballast snapshot`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from scheduler.cli import options
from scheduler.cli.progress import progress
from scheduler.objects.errors import UserError


def command(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Where to save it. - is standard output.")],
    cluster: options.ClusterFiles = None,
    config: options.Config = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Save what scheduling needs of the cluster, for --cluster.

    It holds no environment values, commands, Secrets or unrelated annotations.
    """
    if str(output) in ("json", "yaml", "wide"):
        raise UserError("here -o takes a file's name, such as cluster.json, or - for standard output")
    with progress("Starting") as report:
        from scheduler.analysis.kinds import kinds_to_read
        from scheduler.analysis.saving import saved
        from scheduler.cli.files import write_file
        from scheduler.cli.inputs import load_inputs, read_file
        from scheduler.cli.output import counted
        from scheduler.objects.documents import read_documents
        from scheduler.objects.kinds import NODE, POD
        from scheduler.objects.text import printable

        inputs = load_inputs(cluster, config, kubeconfig, context, report)
        snapshot = inputs.snapshot
        snapshot.require(NODE)
        if config is not None:
            snapshot.configuration = read_file(config, read_documents)[0]
        report("Saving")
        write_file(output, b"".join(saved(snapshot, kinds_to_read(inputs.configuration.profiles))))
    contents = f"{counted(len(snapshot.objects(NODE)), 'node')} and {counted(len(snapshot.objects(POD)), 'pod')}"
    for line in (f"Saved {contents}.", *inputs.notes, f"Configuration: {inputs.configuration_source}."):
        print(printable(line), file=sys.stderr)
