"""The arguments and options by which every subcommand reads its files."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from calibayes.checks import plural
from calibayes.cli.output import say
from calibayes.errors import InputError
from calibayes.io.options import KINDS, Reading

if TYPE_CHECKING:
    from calibayes.io.columns import Columns

Command = Callable[..., None]
_FILE = click.Path(allow_dash=True, readable=False)  # the reader says why a file cannot be read
_SHEET = click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number.")
_DECIMAL = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, where 1.234 could mean two things."
)
_HEADER = click.option(
    "--header/--no-header",
    default=None,
    help="Whether the first row names the columns, where that is in doubt.",
)
_COUNT_OPTIONS = (
    click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE..."),
    click.option(
        "--as", "kind", type=click.Choice(KINDS), help="What the file holds, where it does not tell."
    ),
    click.option("--samples", type=click.Choice(["rows", "columns"]), help="Which way a wide table runs."),
    click.option("--column", metavar="NAME", help="The column of symbols or tokens."),
    click.option(
        "--count", metavar="NAME", help="The column of counts; or 'rows'; or 'cells' for single cells."
    ),
    click.option("--by", metavar="NAME", help="The column of samples: one result for each of its values."),
    click.option("--clusters", metavar="NAME", help="The column of each token's document, trial or subject."),
    click.option(
        "--block",
        type=click.IntRange(1, 1000),
        default=1,
        metavar="N",
        help="Count overlapping blocks of N consecutive tokens.",
    ),
    click.option("--fold", is_flag=True, help="Drop case from text, and outer punctuation from words."),
    click.option("--pool", is_flag=True, help="Add all samples of all files into one."),
    click.option("--label", help="The label of a mothur file (0.03), or the rank of a Kraken report (G)."),
    _SHEET,
    click.option("--ignore", metavar="NAME", multiple=True, help="A column to leave out. May be repeated."),
    click.option(
        "--missing", metavar="TEXT", multiple=True, help="A cell to take as blank. May be repeated."
    ),
    _DECIMAL,
    _HEADER,
)
_COLUMN_OPTIONS = (
    click.argument("file", type=_FILE),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="A code for a missing value, such as -999, besides NA and the like. May be repeated.",
    ),
    _SHEET,
    _DECIMAL,
    _HEADER,
)


def count_inputs(command: Command | None = None, *, without: Sequence[str] = ()) -> Any:
    """Add FILE... and the options for reading counts. The command receives `data`, a `Counts`.

    With ``@count_inputs(without=["by"])`` the command keeps --by for a purpose of its own.
    """
    if command is None:
        return functools.partial(count_inputs, without=without)

    @functools.wraps(command)
    def with_counts(files: tuple[str, ...], **options: Any) -> None:
        from calibayes.io.read import read_files

        names = [
            field.name for field in fields(Reading) if field.name in options and field.name not in without
        ]
        data = read_files(files, Reading(**{name: options.pop(name) for name in names}))
        say(data.notes)
        command(data=data, **options)

    own = len(getattr(with_counts, "__click_params__", ()))
    parameters = _decorated(with_counts, _COUNT_OPTIONS).__click_params__
    parameters[own:] = [parameter for parameter in parameters[own:] if parameter.name not in without]
    return with_counts


@dataclass(frozen=True)
class TableFile:
    """A file of columns, with the options for reading it."""

    file: str
    missing: tuple[str, ...]
    sheet: str | None
    decimal: str | None
    header: bool | None

    def read(self, *names: str | None, by: str | None = None) -> Columns:
        """Read the columns, and `by` after them, and say what was read.

        A name of None is left to the file to settle; `Columns.names` has them all, in order.
        """
        from calibayes.io.columns import read_columns

        options = asdict(self)
        columns = read_columns(options.pop("file"), names if by is None else (*names, by), **options)
        say(columns.notes)
        return columns


def column_inputs(command: Command) -> Command:
    """Add FILE and the options for reading columns. The command receives `table`, a `TableFile`."""

    @functools.wraps(command)
    def with_table(**options: Any) -> None:
        command(table=TableFile(*(options.pop(field.name) for field in fields(TableFile))), **options)

    return _decorated(with_table, _COLUMN_OPTIONS)


def each_group(columns: Columns, by: str | None, analyse: Callable[[Any], Any]) -> Any:
    """`analyse(rows)` on all rows or, for --by, a mapping from each group to its result.

    `rows` indexes any array of `columns`, and either kind of result suits `Output.emit`.
    """
    if by is None:
        return analyse(slice(None))
    groups = columns.groups(by)
    if not groups:
        raise InputError(f"Column {by!r} is blank, so there are no groups.")
    if blank := len(columns) - sum(map(len, groups.values())):
        say([f"Left out {plural(blank, 'row')} with no {by!r}."])
    results = {}
    for name, rows in groups.items():
        try:
            results[name] = analyse(rows)
        except InputError as error:
            raise InputError(f"Group {name!r}: {error}") from None
    return results


def _decorated(command: Any, decorators: Sequence[Callable[[Any], Any]]) -> Any:
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
