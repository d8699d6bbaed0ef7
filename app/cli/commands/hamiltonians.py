"""Commands that work on a Hamiltonian, without a spec."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from app.cli.launching import Launching
from app.cli.option_groups import Group, given, with_option_groups
from app.cli.specs import value, values, with_hamiltonians
from qbm_client.connection import Json

commands = Typer()
command = commands.command(context_settings={"ignore_unknown_options": True})  # a sum may begin with a minus


def _on_hamiltonian(
    hamiltonian: Annotated[
        str,
        Argument(
            help="A sum such as 'ZZ - 0.5 X0', JSON, a file that holds either, or - for standard input."
        ),
    ],
    units: Annotated[int | None, Option(help="The number of units, if the last ones are idle.")] = None,
    observables: Annotated[
        list[str] | None, Option("--observable", metavar="SUM", help="Report the expectation of this too.")
    ] = None,
) -> Json:
    """The argument holds a Hamiltonian, or a whole spec with one."""
    if hamiltonian == "-":
        read = value(sys.stdin.read())
    else:
        read = with_hamiltonians("hamiltonian", value(hamiltonian), Path())
    job = read if isinstance(read, dict) and "hamiltonian" in read else {"hamiltonian": read}
    return job | given(units=units, observables=observables)


OnHamiltonian = Annotated[Json, Group(_on_hamiltonian)]


@command
@with_option_groups
def gibbs(
    *,
    beta: Annotated[float | None, Option(help="The inverse temperature.")] = None,
    job: OnHamiltonian,
    launch: Launching,
) -> None:
    """Prepare the Gibbs state of a Hamiltonian, without writing a spec."""
    launch.run({"type": "gibbs"} | job | given(beta=beta))


@command
@with_option_groups
def curve(
    *,
    betas: Annotated[str | None, Option(metavar="A,B", help="The inverse temperatures.")] = None,
    job: OnHamiltonian,
    launch: Launching,
) -> None:
    """Give a Hamiltonian's energy, specific heat and entropy over many temperatures."""
    launch.run(job | {"type": "thermal_curve"} | given(betas=betas and values(betas)))


@command
@with_option_groups
def ground_state(job: OnHamiltonian, launch: Launching) -> None:
    """Train a Boltzmann machine toward a Hamiltonian's ground state."""
    launch.run(job | {"type": "ground_state"})
