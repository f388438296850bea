"""`calibayes smooth`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click
import numpy as np

from calibayes.cli.output import Output, output_options
from calibayes.cli.pairs import PairFile, pair_inputs
from calibayes.errors import InputError


@click.command("smooth")
@pair_inputs
@click.option("--standard-errors", metavar="NAME", help="The column of known standard errors of y.")
@click.option(
    "--method",
    type=click.Choice(["bayes", "empirical"]),
    default="bayes",
    show_default=True,
    help="Average over the hyperparameters, or take the likeliest and report them.",
)
@click.option("--at", metavar="X1,X2,...", help="The values of x at which to give the curve.")
@click.option(
    "--band",
    type=click.Choice(["pointwise", "simultaneous", "prediction"]),
    default="pointwise",
    show_default=True,
    help="What the band holds: the curve at each point, the whole curve, or a new observation.",
)
@click.option("--slope", is_flag=True, help="Give the slope of the curve.")
@output_options
def command(
    pairs: PairFile,
    standard_errors: str | None,
    method: str,
    at: str | None,
    band: str,
    slope: bool,
    level: float,
    output: Output,
) -> None:
    """Estimate the mean of y as a curve in x, with a band."""
    from calibayes.api.smooth import smooth

    def analyse(x: np.ndarray, y: np.ndarray, **columns: Any) -> Any:
        curve = smooth(x, y, method=method, level=level, **columns)
        if at is not None:
            words = [word.strip() for word in at.split(",")]
            curve = curve.at(_numbers(words) if x.dtype.kind == "f" else words)
        curve = curve.slope() if slope else curve
        if band == "pointwise":
            return curve
        low, high = curve.prediction_band() if band == "prediction" else curve.band(simultaneous=True)
        return replace(curve, low=low, high=high, band_name=band)

    output.emit(pairs.analyse(analyse, {"standard_errors": standard_errors}))


def _numbers(words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        raise InputError(f"--at must list numbers, as x holds; got {','.join(words)!r}.") from None
