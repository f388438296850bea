"""`calibayes monotone`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import click

from calibayes.cli.output import Output, output_options
from calibayes.cli.pairs import PairFile, pair_inputs

REVERSAL_FOUND = 1


@click.command("monotone")
@pair_inputs
@click.option(
    "--direction",
    type=click.Choice(["increasing", "decreasing"]),
    default="increasing",
    show_default=True,
    help="The way that y should go as x grows.",
)
@click.option("--tolerance", type=float, default=0.0, help="Ignore reversals of at most this much y.")
@click.option(
    "--method",
    type=click.Choice(["multiscale", "salomond"]),
    default="multiscale",
    show_default=True,
    help="salomond is the published Bayesian test, which depends on the units of y.",
)
@click.option("--m0", metavar="NUMBER|calibrate", help="For salomond: the constant of the threshold.")
@click.option(
    "--prior",
    type=(str, float),
    multiple=True,
    metavar="NAME VALUE",
    help="For salomond: p, alpha, beta, mu or m. May be repeated.",
)
@click.option("--check", is_flag=True, help="Exit with status 1 if a reversal is found, in any group.")
@output_options
def command(
    pairs: PairFile,
    direction: str,
    tolerance: float,
    method: str,
    m0: str | None,
    prior: tuple[tuple[str, float], ...],
    check: bool,
    level: float,
    output: Output,
) -> None:
    """Test whether the mean of y ever goes the wrong way as x grows, and say where and by how much."""
    from calibayes.api.monotone import monotone_test

    test = partial(
        monotone_test,
        direction=direction,
        tolerance=tolerance,
        method=method,
        m0=m0 if m0 in (None, "calibrate") else click.FLOAT(m0),
        prior=dict(prior) or None,
        level=level,
    )
    result = pairs.analyse(test)
    output.emit(result)
    if check and any(each.reject for each in (result.values() if isinstance(result, Mapping) else [result])):
        raise SystemExit(REVERSAL_FOUND)
