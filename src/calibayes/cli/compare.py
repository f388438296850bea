"""`calibayes compare`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import calibayes
from calibayes.checks import listed
from calibayes.cli.count_options import DEPTH, MIN_COUNT, SAMPLE_COVERAGE, numbers
from calibayes.cli.inputs import count_inputs
from calibayes.cli.output import Output, output_options, say
from calibayes.errors import InputError

if TYPE_CHECKING:
    from calibayes.data.counts import Counts

MOST_UNGROUPED = 10


@click.command("compare")
@output_options
@count_inputs(without=["by"])
@MIN_COUNT
@SAMPLE_COVERAGE
@DEPTH
@numbers("--order", "1,2", "One or more of 0 (richness), 1 and 2.")
@click.option(
    "--subject", metavar="NAME", help="The column of the metadata that names each sample's subject."
)
@click.option("--by", metavar="NAME", help="The column of the metadata that names each sample's group.")
@click.option("--metadata", type=click.Path(), metavar="FILE", help="A table with a row for each sample.")
def command(
    data: Counts, output: Output, metadata: str | None, by: str | None, subject: str | None, **options: Any
) -> None:
    """Compare the diversity of groups of samples in FILE, at a common depth.

    Without --metadata, the samples themselves are compared, pair by pair.
    """
    groups: Any = data.samples
    subjects = None
    if metadata is not None:
        from calibayes.io.metadata import read_metadata

        columns = read_metadata(metadata)
        groups = _column(columns, by, "--by", metadata)
        subjects = None if subject is None else _column(columns, subject, "--subject", metadata)
        say([f"Read {metadata}: {len(groups):,} samples."])
    elif by or subject or len(data) > MOST_UNGROUPED:
        raise InputError(
            "Give --metadata FILE, a table with a row for each sample, and --by, its column of groups."
        )
    output.emit(calibayes.compare_groups(data, groups, subjects, **options))


def _column(columns: dict[str, dict[str, str]], name: str | None, option: str, path: str) -> dict[str, str]:
    if name is None and len(columns) == 1:
        (name,) = columns
    matches = (
        [name] if name in columns else [each for each in columns if each.casefold() == str(name).casefold()]
    )
    if len(matches) != 1:
        asked = f"{path} has no column {name!r}." if name else f"Name the column of groups with {option}."
        raise InputError(f"{asked} Its columns are {listed(columns, 30)}.")
    return columns[str(matches[0])]
