"""`calibayes density`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import click

from calibayes.cli.column import Bounds, ColumnFile, one_column
from calibayes.cli.output import Numbers, Output, output_options


@click.command("density")
@one_column
@click.option(
    "--bounds",
    type=Bounds(),
    help="The least and greatest values possible, such as 0,1 or 0,inf; or 'none'. By default, data that are "
    "never negative and come close to zero get zero as a bound.",
)
@click.option(
    "--method",
    type=click.Choice(["stack", "mixture", "sieve"]),
    default="stack",
    show_default=True,
    help="The model; stack pools the other two.",
)
@click.option("--at", type=Numbers(), help="Give the density at these points, such as 1,2.5,4.")
@click.option("--shared-scale", is_flag=True, help="Give the mixture's components one standard deviation.")
@click.option(
    "--terms",
    default="geometric",
    show_default=True,
    metavar="geometric|poisson|fixed|N",
    help="The sieve's number of terms, or its prior.",
)
@click.option("--smoothness", type=float, help="For --terms fixed: the β of n^(1/(2β + 1)).")
@click.option(
    "--prior-scale",
    type=click.Choice(["average", "empirical"]),
    default="average",
    show_default=True,
    help="Average over the sieve's prior scale, or choose it by maximum marginal likelihood.",
)
@output_options
def command(
    source: ColumnFile, at: tuple[float, ...] | None, terms: str, output: Output, **options: Any
) -> None:
    """Estimate the density of a column, with a band. With --by, the plot overlays the groups."""
    from calibayes.api.density import density
    from calibayes.results.density import plot_densities

    options["terms"] = int(terms) if terms.isdecimal() else terms
    fitted = source.analyse(lambda x, name: replace(density(x, **options), x_name=name))
    groups: Mapping[Any, Any] = fitted if isinstance(fitted, Mapping) else {None: fitted}
    shown = groups if at is None else {name: each.at(at) for name, each in groups.items()}
    output.emit(shown, partial(plot_densities, groups, legend_title=source.by))
