"""The options by which the commands on curves choose their columns."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import click
import numpy as np

from calibayes.cli.inputs import Command, TableFile, column_inputs, each_group


class _Named(np.ndarray):
    """A column that gives its name to sentences and plots, as a pandas series does."""

    name: str


@dataclass(frozen=True)
class PairFile:
    """A file with the names of its columns of x and y."""

    table: TableFile
    x: str | None
    y: str | None
    trials: str | None
    x_order: str | None
    by: str | None

    def analyse(self, call: Callable[..., Any], further: Mapping[str, str | None] | None = None) -> Any:
        """Run `call(x, y, ...)` on the file or on each group. `further` maps its arguments to columns."""
        wanted = {key: name for key, name in {"trials": self.trials, **(further or {})}.items() if name}
        columns = self.table.read(self.x, self.y, *wanted.values(), by=self.by)
        x_name, y_name = columns.names[:2]
        order = None if self.x_order is None else [label.strip() for label in self.x_order.split(",")]
        if order is None:
            x = columns.values(x_name)
        else:
            x = np.array([label or None for label in columns.text(x_name)], object)
        y = columns.numbers(y_name)
        arrays = {key: columns.numbers(name) for key, name in wanted.items()}

        def on_rows(rows: Any) -> Any:
            chosen = {key: array[rows] for key, array in arrays.items()}
            return call(_named(x[rows], x_name), _named(y[rows], y_name), x_order=order, **chosen)

        return each_group(columns, self.by, on_rows)


def pair_inputs(command: Command) -> Command:
    """Add FILE and the options that name its columns. The command receives `pairs`, a `PairFile`."""

    @column_inputs
    @click.option("--x", metavar="NAME", help="The column of x: numbers, dates or ordered labels.")
    @click.option("--y", metavar="NAME", help="The column of y. A file of two columns needs neither name.")
    @click.option("--trials", metavar="NAME", help="The column of totals, where y counts events out of them.")
    @click.option("--x-order", metavar="A,B,C", help="The labels of x, from first to last.")
    @click.option("--by", metavar="NAME", help="A column of groups: one result for each.")
    @functools.wraps(command)
    def with_pairs(**options: Any) -> None:
        chosen = [options.pop(name) for name in ("table", "x", "y", "trials", "x_order", "by")]
        command(pairs=PairFile(*chosen), **options)

    return with_pairs


def _named(values: np.ndarray, name: str) -> _Named:
    column = values.view(_Named)
    column.name = name
    return column
