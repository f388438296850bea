"""The options of the subcommands that work on one column of numbers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from calibayes.cli.inputs import Command, TableFile, column_inputs, each_group
from calibayes.errors import InputError


@dataclass(frozen=True)
class ColumnFile:
    """A file, its column of numbers, and the column that groups its rows."""

    table: TableFile
    column: str | None
    by: str | None

    def analyse(self, call: Callable[[Any, str], Any]) -> Any:
        """`call(numbers, the column's name)`, or a mapping from each group to that."""
        columns = self.table.read(self.column, by=self.by)
        name = columns.names[0]
        numbers = columns.numbers(name)
        try:
            return each_group(columns, self.by, lambda rows: call(numbers[rows], name))
        except InputError as error:
            raise InputError(f"Column {name!r}: {error}") from None


def one_column(command: Command) -> Command:
    """Add FILE, --column and --by. The command receives `source`, a `ColumnFile`."""

    @column_inputs
    @click.option("--column", metavar="NAME", help="The column of numbers, where the file has several.")
    @click.option("--by", metavar="NAME", help="A column of groups: one result for each of its values.")
    @functools.wraps(command)
    def with_column(table: TableFile, column: str | None, by: str | None, **options: Any) -> None:
        command(source=ColumnFile(table, column, by), **options)

    return with_column


class Bounds(click.ParamType):
    """LOW,HIGH with either left empty, or 'none'."""

    name = "low,high"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            low, high = ("", "") if value.lower() == "none" else value.split(",")
            return tuple(
                float(end) if end.strip().lower() not in ("", "none") else None for end in (low, high)
            )
        except ValueError:
            self.fail(f"{value!r} is not a pair such as 0,1 or 0,inf, or 'none'.", param, ctx)
