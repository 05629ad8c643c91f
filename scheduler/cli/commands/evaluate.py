"""`ballast evaluate`: how well configurations place a workload."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from scheduler.cli.options import ClusterFiles, Context, Format, Kubeconfig, Output

_MAX_DEMAND = 10


def _positive(demand: float | None) -> float | None:
    if demand is not None and not 0 < demand <= _MAX_DEMAND:
        raise BadParameter(f"must be above 0 and at most {_MAX_DEMAND}. 1 is the whole cluster")
    return demand


def command(
    workloads: Annotated[
        list[str] | None,
        Argument(
            metavar="WORKLOAD",
            help="A CSV file of tasks, or a generator: services, tokens, load, gpu-jobs, gpu-tainted, gpu-churn, "
            "gpu-inference or gpu-random. With none, the cluster's own pods.",
        ),
    ] = None,
    configs: Annotated[
        list[str] | None,
        Option(
            "--config",
            metavar="FILE|NAME",
            help="A KubeSchedulerConfiguration, or one of default, kube, kube-pack, target-load and load-risk. "
            "May be repeated. One alone is compared with the configuration in use.",
        ),
    ] = None,
    node_list: Annotated[Path | None, Option(metavar="FILE", help="The CSV file of a trace's nodes.")] = None,
    as_recorded: Annotated[
        bool, Option("--as-recorded", help="Follow a trace's own times, in place of drawing tasks from it.")
    ] = False,
    nodes: Annotated[
        int | None, Option(min=1, max=20_000, metavar="N", help="The size of a generated cluster.")
    ] = None,
    demand: Annotated[
        float | None,
        Option(
            metavar="SHARE", callback=_positive, help="How much of the GPUs, or else CPU, the pods ask for. 1 is all."
        ),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=1000, metavar="N", help="How many seeds to run.")] = 5,
    first_seed: Annotated[int, Option(min=0, metavar="N", help="Seeds count up from this one.")] = 1,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a page with charts.")] = None,
    chart: Annotated[Path | None, Option(metavar="FILE", help="Also write the main figures as one SVG.")] = None,
    output: Output = Format.TABLE,
    namespace: Annotated[
        str | None, Option("--namespace", "-n", metavar="NAME", help="Place only this namespace's pods anew.")
    ] = None,
    cluster: ClusterFiles = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Compare how configurations would place a workload."""
    from scheduler.analysis.evaluate.comparison import compare
    from scheduler.analysis.evaluate.page import overview, page
    from scheduler.cli import evaluation
    from scheduler.cli.files import write_file
    from scheduler.cli.progress import progress

    asked = evaluation.Asked(
        workloads or [], node_list, as_recorded, nodes, demand, cluster, kubeconfig, context, namespace
    )
    files = [(path, render) for path, render in ((html, page), (chart, overview)) if path]
    evaluation.check_writable([path for path, _ in files])
    with progress("Reading") as report:
        chosen = [evaluation.candidate(name) for name in dict.fromkeys(configs or ())]
        comparisons = [
            compare(scenario, candidates, range(first_seed, first_seed + seeds), report)
            for scenario, candidates in evaluation.plan(asked, chosen, report)
        ]
    if Path("-") not in (html, chart):
        evaluation.show(comparisons, output)
    for path, render in files:
        write_file(path, render(comparisons).encode())
