"""Gets a command its cluster and its configuration, from files or from the API server."""

import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

from scheduler.analysis.simulation import Simulation
from scheduler.analysis.snapshot import Snapshot
from scheduler.cli.progress import Progress
from scheduler.engine.config import Configuration, configuration_from, load_configuration
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NODE

T = TypeVar("T")

STANDARD_INPUT = Path("-")
_YAML = (".yaml", ".yml")
_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


@dataclass
class Inputs:
    snapshot: Snapshot
    configuration: Configuration
    configuration_source: str
    """In words, such as "the defaults"."""
    namespace: str = "default"
    """That of the kubeconfig's context."""
    deployed_in: str = ""
    """The namespace that the configuration was found in."""
    notes: list[str] = field(default_factory=list)

    def simulation(self) -> Simulation:
        self.snapshot.require(NODE)
        simulation = Simulation(self.snapshot, self.configuration)
        simulation.note(*self.notes)
        return simulation


def load_inputs(
    files: Sequence[Path] | None, config: Path | None, kubeconfig: Path | None, context: str | None, report: Progress
) -> Inputs:
    """For a command, which keeps nearly all that it reads until it exits. Looking for garbage in that is wasted."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    return find_inputs(files, config, kubeconfig, context, report)


def find_inputs(
    files: Sequence[Path] | None, config: Path | None, kubeconfig: Path | None, context: str | None, report: Progress
) -> Inputs:
    """From the files if there are any, or else from the live cluster."""
    if not files:
        from scheduler.cli.live import read_live  # The API client takes a while to import.

        return read_live(config, kubeconfig, context, report)
    if kubeconfig or context:
        raise UserError("--cluster reads a file, so --kubeconfig and --context cannot go with it")
    snapshot = read_snapshots(files, report)
    if config is None and snapshot.configuration is not None:
        source = f"the one saved in {snapshot.source}"
        return Inputs(snapshot, *usable(lambda: configuration_from(snapshot.configuration, snapshot.source), source))
    return Inputs(snapshot, load_configuration(config), str(config or "the defaults"))


def usable(build: Callable[[], Configuration], source: str) -> tuple[Configuration, str]:
    """The cluster's own configuration may name plugins that are not installed here."""
    try:
        return build(), source
    except UserError as error:
        raise UserError(f"{error}. Give a configuration to use in its place with --config") from None


def read_snapshots(files: Sequence[Path], report: Progress) -> Snapshot:
    snapshot = Snapshot(", ".join(map(name_of, files)))
    for path in (each for given in files for each in _files_in(given)):
        report(f"Reading {name_of(path)}" + ". JSON would be read far faster" * (path.suffix in _YAML))
        snapshot.include(read_file(path, Snapshot.read))
    return snapshot


def _files_in(path: Path) -> list[Path]:
    """A folder stands for its manifests, as with kubectl."""
    if path == STANDARD_INPUT or not path.is_dir():
        return [path]
    return sorted(each for each in path.glob("*") if each.suffix in (*_YAML, ".json") and each.is_file())


def read_file(path: Path, read: Callable[[BinaryIO, str], T]) -> T:
    """`-` is standard input."""
    try:
        if path == STANDARD_INPUT:
            return read(sys.stdin.buffer, name_of(path))
        with path.open("rb") as stream:
            return read(stream, name_of(path))
    except OSError as error:
        raise UserError(f"{name_of(path)}: cannot be read: {error.strerror}") from None


def name_of(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)
