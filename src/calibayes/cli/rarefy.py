"""`calibayes rarefy`."""

from __future__ import annotations

from typing import Any

import click

import calibayes
from calibayes.cli.count_options import MIN_COUNT, numbers
from calibayes.cli.inputs import count_inputs
from calibayes.cli.output import Output, output_options


@click.command("rarefy")
@output_options
@count_inputs
@click.option(
    "--curve",
    type=click.Choice(["depth", "coverage", "by-coverage", "all"]),
    default="all",
    show_default=True,
    help="What --plot draws: diversity by depth, sample coverage by depth, or diversity by sample coverage.",
)
@MIN_COUNT
@numbers("--depth", None, "Sample sizes, such as 100,1000. By default, up to twice the largest sample.")
@numbers("--order", "0", "One or more of 0 (richness), 1 and 2.")
def command(output: Output, curve: str, **options: Any) -> None:
    """Estimate the diversity that each sample in FILE would show at other sizes, with a band."""
    result = calibayes.rarefaction(**options)
    output.emit(result, lambda: result.plot(kind=curve))
