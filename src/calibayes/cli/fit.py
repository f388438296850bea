"""`calibayes fit`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import click

from calibayes.cli.column import ColumnFile, one_column
from calibayes.cli.output import Numbers, Output, output_options


def _family(ctx: click.Context, param: click.Parameter, text: str) -> Any:
    """A family's name as it is; `uniform(0, 1)` as that scipy distribution."""
    call = re.fullmatch(r"\s*(\w+)\((.*)\)\s*", text)
    if call is None:
        return text
    from scipy import stats

    kind = getattr(stats, "norm" if call[1] == "normal" else call[1], None)
    if not isinstance(kind, (stats.rv_continuous, stats.rv_discrete)):
        raise click.BadParameter(f"scipy.stats has no distribution {call[1]!r}.")
    try:
        return kind(*(Numbers().convert(call[2], param, ctx) if call[2].strip() else ()))
    except TypeError:
        wanted = [kind.shapes, "loc", "scale" if isinstance(kind, stats.rv_continuous) else None]
        raise click.BadParameter(
            f"{call[1]} takes the parameters {', '.join(filter(None, wanted))}."
        ) from None


@click.command("fit")
@one_column
@click.option(
    "--family",
    default="normal",
    show_default=True,
    callback=_family,
    help="normal, lognormal, exponential, gamma or weibull; or a scipy distribution with its parameters, in "
    "scipy's order, such as 'uniform(0, 1)'.",
)
@output_options
def command(source: ColumnFile, family: Any, level: float, output: Output) -> None:
    """Test whether a family of distributions fits a column, and say where the data depart from it."""
    from calibayes.api.fit import fit_test

    output.emit(source.analyse(lambda x, name: replace(fit_test(x, family, level=level), x_name=name)))
