"""The options that the commands which ask about a cluster have in common. `--help` imports this, so keep it light."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Option

FINDING = 1


class Format(StrEnum):
    TABLE = auto()
    WIDE = auto()
    JSON = auto()


ClusterFiles = Annotated[
    list[Path] | None,
    Option(
        "--cluster",
        metavar="FILE",
        help="A snapshot, or kubectl's YAML or JSON, in place of the live cluster. May be repeated.",
    ),
]
Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="A KubeSchedulerConfiguration, in place of the deployed one.")
]
Kubeconfig = Annotated[Path | None, Option("--kubeconfig", metavar="FILE", help="As for kubectl.")]
Context = Annotated[str | None, Option("--context", metavar="NAME", help="As for kubectl.")]
Namespace = Annotated[str | None, Option("--namespace", "-n", metavar="NAME", help="As for kubectl.")]
OnlyNamespace = Annotated[
    str | None, Option("--namespace", "-n", metavar="NAME", help="Only this namespace's services. By default, all.")
]
Output = Annotated[Format, Option("--output", "-o", case_sensitive=False, help="wide leaves no row out.")]
