"""The `ballast` command: gathers the subcommands and turns a UserError into one line."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from scheduler.cli import commands
from scheduler.objects.errors import UserError
from scheduler.objects.text import printable

BAD_INPUT = 2


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ballast {version('ballast-scheduler')}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """A Kubernetes secondary scheduler that spreads replicas across physical hosts."""


def main() -> None:
    app = typer.Typer(callback=_options, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    try:
        app()
    except UserError as error:
        print(f"ballast: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
