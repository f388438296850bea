"""The options that the subcommands on counts share."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import click

from calibayes.cli.output import Numbers

Decorator = Callable[[Any], Any]


def _one_or_several(ctx: click.Context, param: click.Parameter, given: tuple[tuple[float, ...], ...]) -> Any:
    values = tuple(dict.fromkeys(value for some in given for value in some))
    return values[0] if len(values) == 1 else values or None


def _base(ctx: click.Context, param: click.Parameter, text: str) -> float:
    try:
        return {"e": math.e, "nats": math.e, "bits": 2.0}.get(text.lower()) or float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither e nor a number.") from None


def numbers(name: str, default: str | None, help: str) -> Decorator:
    """An option of one or several numbers, with commas or repeated."""
    return click.option(
        name,
        type=Numbers(),
        multiple=True,
        default=[default] if default else [],
        show_default=bool(default),
        callback=_one_or_several,
        help=help,
    )


BASE = click.option("--base", default="e", show_default=True, callback=_base, help="e for nats, 2 for bits.")
MIN_COUNT = click.option(
    "--min-count", type=int, help="The least count that a filter kept; 1 for no filter. By default, detected."
)
DEPTH = click.option("--depth", type=float, help="Put all samples at this size.")
SAMPLE_COVERAGE = click.option(
    "--sample-coverage", type=float, help="Put all samples at this coverage, such as 0.95."
)
