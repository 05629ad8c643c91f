"""`ballast run`: the scheduler itself."""

import logging
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

LOST_LEASE = 1


class LogFormat(StrEnum):
    TEXT = auto()
    JSON = auto()


class LogLevel(StrEnum):
    DEBUG = auto()
    INFO = auto()
    WARNING = auto()
    ERROR = auto()


def command(
    kubeconfig: Annotated[
        Path | None, Option(metavar="FILE", help="By default $KUBECONFIG, ~/.kube/config, or the pod's account.")
    ] = None,
    context: Annotated[str | None, Option(metavar="NAME", help="The kubeconfig's context to use.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="A KubeSchedulerConfiguration.")] = None,
    listen: Annotated[
        str, Option(metavar="HOST:PORT", help="Where to serve /metrics, /healthz and /readyz.")
    ] = "127.0.0.1:10359",
    guard_listen: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT",
            help="Serve the binding guard, which keeps other schedulers from racing with Ballast for the same room. "
            "The API server must be able to reach this address.",
        ),
    ] = None,
    guard_service: Annotated[
        str | None,
        Option(metavar="NAME", help="In a cluster: the guard's Service and webhook configuration, made by the chart."),
    ] = None,
    guard_observe_only: Annotated[
        bool, Option("--guard-observe-only", help="Count and log what the guard would refuse, and admit it.")
    ] = False,
    log_format: Annotated[LogFormat, Option(case_sensitive=False)] = LogFormat.TEXT,
    log_level: Annotated[LogLevel, Option(case_sensitive=False)] = LogLevel.INFO,
) -> None:
    """Schedule the pods that ask for Ballast."""
    from scheduler.engine.config import load_configuration
    from scheduler.kube.errors import NotLeaderError
    from scheduler.objects.errors import UserError
    from scheduler.service.guard import GuardSettings
    from scheduler.service.logs import configure_logging
    from scheduler.service.main import run

    if guard_listen is None and (guard_service or guard_observe_only):
        raise UserError("--guard-service and --guard-observe-only need --guard-listen")
    guard = None if guard_listen is None else GuardSettings(guard_listen, guard_service, guard_observe_only)
    configure_logging(log_format is LogFormat.JSON, log_level)
    configuration = load_configuration(config)
    log = logging.getLogger(__name__)
    for notice in configuration.notices:
        log.warning(notice)
    try:
        run(configuration, kubeconfig or configuration.kubeconfig, context, listen, guard)
    except NotLeaderError as error:
        log.error("Stopping: %s", error)
        raise Exit(LOST_LEASE) from None
