"""`calibayes entropy` and `calibayes diversity`."""

from __future__ import annotations

from typing import Any

import click

import calibayes
from calibayes.cli.count_options import BASE, DEPTH, MIN_COUNT, SAMPLE_COVERAGE, numbers
from calibayes.cli.inputs import count_inputs
from calibayes.cli.output import Output, output_options


def _method_options(command: Any) -> Any:
    methods = click.Choice(["tail", "plugin", "dirichlet", "bootstrap", "gaussian"])
    for option in (
        click.option("--seed", "rng", type=int, help="The seed of --method dirichlet and bootstrap."),
        click.option(
            "--truncation", type=int, help="Keep only the first so many symbols (the papers' methods)."
        ),
        click.option("--prior", type=float, help="The parameter of --method dirichlet.  [default: 1]"),
        click.option(
            "--method",
            type=methods,
            default="tail",
            show_default=True,
            help="plugin is what vegan and scikit-bio print.",
        ),
        click.option("--alphabet-size", type=int, help="The number of possible symbols, if known."),
        MIN_COUNT,
    ):
        command = option(command)
    return command


@click.command()
@output_options
@count_inputs
@_method_options
@BASE
@numbers("--order", "1", "Rényi orders from 0 up, such as 1,2; 1 is Shannon's.")
def entropy(output: Output, **options: Any) -> None:
    """Estimate the entropy of the population behind each sample in FILE (- for standard input).

    The interval allows for symbols that the sample missed. For counts it assumes independent draws;
    tokens in order are checked for dependence.
    """
    output.emit(calibayes.entropy(**options))


@click.command()
@output_options
@count_inputs
@_method_options
@SAMPLE_COVERAGE
@DEPTH
@numbers("--order", "1,2", "Orders from 0 up: 0 is richness, 1 exp(Shannon), 2 inverse Simpson.")
def diversity(output: Output, **options: Any) -> None:
    """Estimate the effective number of species behind each sample in FILE (- for standard input).

    The interval allows for species that the sample missed, and assumes independent draws.
    """
    output.emit(calibayes.diversity(**options))
