"""The entry point of `qbm`, and the options that all its commands share."""

import atexit
from typing import Annotated

from typer import Exit, Option, Typer

from app.cli.commands import hamiltonians, hardware, managing, operating, results, spec_files, tables, users
from app.cli.exits import run_with_plain_errors
from app.startup import begin_loading, end_loading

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
    begin_loading()
    atexit.register(end_loading)  # or the libraries would be scanned for garbage at exit
    run_with_plain_errors(cli)
