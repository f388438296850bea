"""`calibayes information`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from calibayes.cli.count_options import BASE
from calibayes.cli.inputs import TableFile, column_inputs
from calibayes.cli.output import Output, output_options, say
from calibayes.errors import InputError

if TYPE_CHECKING:
    from calibayes.api.information import Pairs


@click.command("information")
@output_options
@column_inputs
@BASE
@click.option("--as", "kind", type=click.Choice(["table"]), help="FILE is a contingency table.")
@click.option("--count", metavar="NAME", help="A column that says how many observations each row stands for.")
@click.option("--y", metavar="NAME", help="The second column of symbols.")
@click.option("--x", metavar="NAME", help="The first column of symbols.")
def command(
    table: TableFile,
    output: Output,
    x: str | None,
    y: str | None,
    count: str | None,
    kind: str | None,
    base: float,
    level: float,
) -> None:
    """Estimate the mutual information of two columns of FILE, and their conditional entropies."""
    from calibayes.numerics.information import CONDITIONAL, MUTUAL
    from calibayes.results.estimate import Estimate

    if kind and (x or y or count):
        raise InputError(
            "--as table reads the whole file as a contingency table; leave out --x, --y and --count."
        )
    if not kind and not (x and y):
        raise InputError("Name the two columns with --x and --y, or give --as table for a contingency table.")
    pairs = _read(table, x, y, count)
    x, y = x or "row", y or "column"
    parts = {
        "mutual information": pairs.estimate(MUTUAL, "Information", base, level),
        f"entropy of {x} given {y}": pairs.estimate(CONDITIONAL, "Information", base, level),
        f"entropy of {y} given {x}": pairs.estimate(CONDITIONAL, "Information", base, level, swapped=True),
    }
    output.emit(Estimate.stack(parts, "quantity"))


def _read(table: TableFile, x: str | None, y: str | None, count: str | None) -> Pairs:
    import numpy as np

    from calibayes.api.information import Pairs, refuse_measurements
    from calibayes.io.numbers import evident_decimal, is_missing, to_numbers
    from calibayes.io.options import Reading
    from calibayes.io.read import read_files

    if x is None or y is None or count:
        layout = {"column": y, "by": x, "count": count} if count else {"kind": "table", "samples": "rows"}
        reading = Reading(
            contingency=True,
            sheet=table.sheet,
            missing=table.missing,
            decimal=table.decimal,
            header=table.header,
            **layout,  # type: ignore[arg-type]
        )
        data = read_files([table.file], reading)
        say(data.notes)
        return Pairs(None, None, data, ("x", "y"))
    columns, both = table.read(x, y), []
    for name in (x, y):
        codes, texts = columns.coded(name)
        values = to_numbers(texts, table.decimal or evident_decimal(texts) or ".")
        gaps = np.array([is_missing(text) for text in texts], bool)
        if np.isfinite(values[~gaps]).all():  # among numbers, NA is a gap; among names, it is a name
            refuse_measurements(values[~gaps], f"Column {name!r}", len(codes))
            codes = np.where(np.append(gaps, True)[codes], -1, codes)
        both.append(np.where(codes < 0, np.nan, codes) if codes.min(initial=0) < 0 else codes)
    return Pairs(both[0], both[1], None, (x, y))
