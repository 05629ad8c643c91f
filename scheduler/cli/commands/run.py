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
    log_format: Annotated[LogFormat, Option(case_sensitive=False)] = LogFormat.TEXT,
    log_level: Annotated[LogLevel, Option(case_sensitive=False)] = LogLevel.INFO,
) -> None:
    """Schedule the pods that ask for Ballast."""
    from scheduler.engine.config import load_configuration
    from scheduler.kube.errors import NotLeaderError
    from scheduler.service.logs import configure_logging
    from scheduler.service.main import run

    configure_logging(log_format is LogFormat.JSON, log_level)
    configuration = load_configuration(config)
    log = logging.getLogger(__name__)
    for notice in configuration.notices:
        log.warning(notice)
    try:
        run(configuration, kubeconfig or configuration.kubeconfig, context, listen)
    except NotLeaderError as error:
        log.error("Stopping: %s", error)
        raise Exit(LOST_LEASE) from None
