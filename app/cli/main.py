"""The entry point of `qbm`, and the options that all its commands share."""

import atexit
import gc
from typing import Annotated

from typer import Exit, Option, Typer

from app.cli.commands import hamiltonians, hardware, managing, operating, results, spec_files, tables, users
from app.cli.exits import run_with_plain_errors

cli = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    epilog="QBM_URL and QBM_KEY name the service; on its own machine neither is needed. "
    "The exit status is 0 for success, 1 for a failure, and 2 for a request that must be corrected.",
)
for group in tables, hamiltonians, spec_files, managing, results, hardware, operating, users:
    cli.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("qbm", version("qbm-service"))
        raise Exit


@cli.callback()
def about(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train quantum Boltzmann machines, in this process or through a service."""


def main() -> None:
    # Scanning the libraries for garbage, as they load and again at exit, would be a third of a small job.
    gc.set_threshold(600_000)
    atexit.register(gc.freeze)
    run_with_plain_errors(cli)
