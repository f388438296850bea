"""`calibayes summary`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click

from calibayes.cli.column import Bounds, ColumnFile, one_column
from calibayes.cli.output import Numbers, Output, output_options


@click.command("summary")
@one_column
@click.option(
    "-q",
    "--quantiles",
    type=Numbers(),
    default="0.25,0.5,0.75",
    show_default=True,
    help="The quantiles to give.",
)
@click.option(
    "--bounds", type=Bounds(), help="The least and greatest values possible, such as 0,100 or 0,inf."
)
@output_options
def command(
    source: ColumnFile, quantiles: tuple[float, ...], bounds: Any, level: float, output: Output
) -> None:
    """Give the mean and quantiles of a column, with intervals that hold up on small and skewed samples."""
    from calibayes.api.summaries import mean, quantile
    from calibayes.results.summary import Summary

    def summarise(x: Any, name: str) -> Any:
        return name, mean(x, bounds=bounds, level=level), quantile(x, quantiles, bounds=bounds, level=level)

    parts = source.analyse(summarise)
    output.emit(Summary.of(parts if isinstance(parts, Mapping) else {None: parts}))
