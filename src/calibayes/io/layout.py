"""Where a table starts, what separates its cells and whether it has a header, from its first rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from calibayes.checks import plural
from calibayes.data.roles import COUNT, NAME, SAMPLE, SYMBOL, has_role, with_role
from calibayes.errors import InputError
from calibayes.io.numbers import is_missing, is_number, mostly_numbers

SPACES = " "  # as a separator: any run of spaces and tabs
SINGLE = "\0"  # as a separator: none, as there is one column
SEPARATORS = ("\t", ";", ",", "|", SPACES)  # in order of preference
UNQUOTED = ("\t", SPACES, SINGLE)  # files with these often have " as a token, and rarely quote a line end
_MOST_COLUMNS = 100  # looked at to tell a header from data
_UNIT = re.compile(r"[(\[]\D.*[)\]]|")  # in a row under the header
_BARE_UNIT = re.compile(
    r"(?:(?:[kcmµun]?[mgsLV][23²³]?|min|h|days?|years?|ha|%|°[CF]|degC|pp[mbt]|k?Hz|k?Pa)(?:/\w+)?)?|:?-{3,}:?"
)
_BAD_NUMBER = re.compile(r"[-+]?inf(inity)?|#[A-Z/0]+[!?]", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith("#") and self.cells[0] != "#N/A"


class Layout(NamedTuple):
    names: list[str] | None  # one for each cell of a row; None without a header
    width: int
    start: int  # the line of the first row of data
    skipped: list[int]  # lines of titles above it


def split_rows(
    lines: Iterable[str], separator: str, first_line: int = 1
) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each row. A quoted cell may run over several lines."""
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    if separator in UNQUOTED:
        lines = (with_stray_quotes_quoted(line, separator) for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        yield line, first_line + reader.line_num - 1, cells
        line = first_line + reader.line_num


def with_stray_quotes_quoted(line: str, separator: str) -> str:
    """A line with an odd number of quotes, rewritten so that they are plain text."""
    if not line.count('"') % 2:
        return line
    text = line.rstrip("\n")
    cells = text.split() if separator == SPACES else text.split(separator)
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells) + line[len(text) :]


def find_separator(lines: Sequence[str]) -> str:
    """The separator that cuts the most lines into the same number of cells."""
    lines = [line.strip("\n") for line in lines if line.strip()]
    lines = [line for line in lines if not line.startswith(("#", '"#'))] or lines
    if _is_one_column(lines):
        return SINGLE
    best, best_score = SINGLE, (0, False)
    for separator in SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        try:
            rows = [[cell.strip() for cell in cells] for _, _, cells in split_rows(lines, separator)]
        except csv.Error:  # one huge cell
            continue
        split = [row for row in rows if len(row) > 1]
        if not split:
            continue
        width = _usual_width(split)
        regular = [row[:_MOST_COLUMNS] for row in split if len(row) == width]
        has_numbers = any(map(mostly_numbers, zip(*regular, strict=True)))
        ends_as_table = has_numbers and all(len(row) == width for row in rows[-2:])
        if 2 * len(split) < len(rows) and not ends_as_table:
            continue
        if separator == SPACES and not has_numbers and not lines[-1].startswith('"'):
            continue
        # On a tie the earlier separator stays, if it shows numbers: a;1,5;2,5 has decimal commas.
        if (len(regular), has_numbers) > best_score:
            best, best_score = separator, (len(regular), has_numbers and separator != SPACES)
    return best


def find_layout(rows: Sequence[Row], where: str, header: bool | None = None) -> Layout:
    """Tell titles, header and data apart. `rows` has stripped cells, and no blank row."""
    plain = [row for row in rows if not row.is_comment]
    if not plain or _is_hashtags(rows, plain):
        plain = list(rows)
    if not plain:
        raise InputError(f"{where} is empty.")
    width = _usual_width([row.cells for row in plain if len(row.cells) > 1] or [[""]])
    body = [row.cells for row in plain[len(plain) // 2 :] if len(row.cells) >= width]
    columns = list(zip(*(cells[: min(width, _MOST_COLUMNS)] for cells in body), strict=True))
    numeric = [j for j, column in enumerate(columns) if mostly_numbers(column)]
    first = next((k for k in range(len(plain)) if not _is_title(plain, k, width, numeric)), 0)
    top, below = plain[first], plain[first + 1 :]
    skipped = [row.line for row in plain[:first]]

    commented = _commented_header([row for row in rows if row.is_comment and row.line < top.line], width)
    is_named = _is_text_row(top, numeric) if numeric else has_role(top.cells[0], SAMPLE, SYMBOL, NAME)
    if header is not False and commented and not is_named:
        return Layout(commented, width, top.line, skipped)
    if header is None:
        header = len(top.cells) == width - 1 or _is_header(top, below, numeric)
    if not header:
        above = plain[first - 1] if first else None
        if above and len(above.cells) not in (1, width) and above.line == top.line - 1:
            raise ragged(where, top.line, len(top.cells), len(above.cells))
        return Layout(None, width, top.line, skipped)
    names = top.cells[:width]
    if len(names) == width - 1:  # R leaves the row names unnamed; other tools end rows with a separator
        ends = [row.cells[-1] for row in below if len(row.cells) == width]
        remarks = not all(ends) and not mostly_numbers(ends) and has_role(names[0], SAMPLE, SYMBOL)
        names = ["", *names] if any(ends) and not remarks else [*names, ""]
        full = [row for row in below if len(row.cells) == width]
        if names[-1] and not names[0] and len({row.cells[0] for row in full}) < len(full):  # R's never repeat
            raise ragged(where, full[0].line, width, width - 1)
    units = [cell for j, cell in enumerate(below[0].cells) if j in numeric] if below else []
    if any(units) and (all(map(_UNIT.fullmatch, units)) or all(map(_BARE_UNIT.fullmatch, below[0].cells))):
        top = below[0]
        skipped.append(top.line)
    start = next((row.line for row in rows if row.line > top.line and not _is_remark(row)), rows[-1].line + 1)
    return Layout(names + [""] * (width - len(names)), width, start, skipped)


def ragged(where: str, line: int, found: int, expected: int) -> InputError:
    """The error for a row of the wrong length."""
    return InputError(
        f"{where}, line {line}: this row has {plural(found, 'cell')}, where the table has {expected:,}. "
        "Give every row the same number of cells, and quote a cell that holds the separator."
    )


def _usual_width(rows: Sequence[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _is_one_column(lines: Sequence[str]) -> bool:
    """Numbers such as 1,5 under one name are one column, not two."""
    cells = [line.strip() for line in lines]
    values = [is_number(cell) or is_missing(cell) for cell in cells]
    start = values.index(True) if any(values) else len(values)
    if start == len(values) or not all(values[start:]):
        return False
    if start == 0:
        return not any(all(separator in cell for cell in cells) for separator in SEPARATORS)
    below = "".join(cells[start:])
    return not any(separator in cells[start - 1] and separator in below for separator in SEPARATORS)


def _is_hashtags(rows: Sequence[Row], plain: Sequence[Row]) -> bool:
    """Whether the rows at the top that start with # are data, such as '#news,12'."""
    top = rows[0]
    return (
        top.is_comment
        and len(top.cells) == len(plain[-1].cells) == 2
        and bool(re.fullmatch(r"#\w+", top.cells[0]))
        and top.cells[1].isdecimal()
    )


def _is_remark(row: Row) -> bool:
    """A comment, or a QIIME directive, between the header and the data."""
    return row.cells[0].startswith("#q2:")


def _commented_header(comments: Sequence[Row], width: int) -> list[str] | None:
    """The names in a last comment line such as '#OTU ID<tab>A<tab>B' or '# x y'."""
    # '#SampleID' is the header even if samples that are commented out follow it.
    named = [row for row in comments if has_role(row.cells[0], SAMPLE, SYMBOL) and row.filled >= width]
    for row in named[:1] or comments[::-1]:
        cells = [row.cells[0].lstrip("# "), *row.cells[1:]]
        cells = cells[1:] if len(cells) == width + 1 and not cells[0] else cells
        if _is_remark(row) or (row.filled == 1 and width > 1):
            continue
        if len(cells) == width - 1 and width > 2:
            cells.append("")
        return cells if len(cells) == width and (width > 1 or " " not in cells[0]) else None
    return None


def _is_text_row(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a row has words, and no number, where the rows below have numbers."""
    cells = [row.cells[j] for j in numeric if j < len(row.cells)]
    return not any(map(is_number, cells)) and not all(map(is_missing, cells))


def _names_roles(row: Row) -> bool:
    return has_role(row.cells[0], SYMBOL) or bool(with_role(row.cells, COUNT))


def _is_title(rows: Sequence[Row], index: int, width: int, numeric: Sequence[int]) -> bool:
    row, later = rows[index], rows[index + 1 : index + 30]
    if not later:
        return False
    header_next = len(later[0].cells) >= width - 1 and _is_text_row(later[0], numeric)
    apart = later[0].line > row.line + 1
    if width == 1:
        return header_next and (apart or " " in row.cells[0]) and not _BAD_NUMBER.fullmatch(later[0].cells[0])
    if len(row.cells) < width - 1 or any(row.cells[width:]):
        return True
    fullest = max(other.filled for other in later)
    if row.filled == 1 and fullest > 1:
        column = next(j for j, cell in enumerate(row.cells) if cell)
        if column in numeric and is_number(row.cells[column]):
            return False  # a row of data with gaps
        if header_next or fullest > 2 or not numeric:
            return True
        # What is left is R's header over row names and one column, or a title over two bare columns.
        return not (column > 0 and column == numeric[-1]) and not (
            len(row.cells) == 1
            and (0 not in numeric or (later[0].cells[0] == "1" and " " not in row.cells[0]))
        )
    if header_next and (len(row.cells) < width or apart or _names_roles(later[0])):
        return True
    header = next((other for other in later if other.filled > row.filled), None)
    if header is None or row.filled > max(header.filled - 2, header.filled // 2):
        return False
    return _is_text_row(header, numeric) if numeric else len(row.cells) < width


def _is_header(top: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    if not numeric:
        return True
    cells = top.cells[:_MOST_COLUMNS]
    above_numbers = [cells[j] for j in numeric if j < len(cells)]
    if not all(is_number(cell) or is_missing(cell) or _BAD_NUMBER.fullmatch(cell) for cell in above_numbers):
        return True
    if len(cells) > 4 and cells == [str(j) for j in range(len(cells))] and below:  # pandas' own names
        return below[0].cells[0] != str(len(cells)) and below[0].cells[:2] != ["1", "2"]
    corner = next((j for j in range(len(cells)) if any(row.cells[j : j + 1] != [""] for row in below)), 0)
    if not cells[corner]:  # over row names
        others = cells[corner + 1 :]
        return (
            all(row.cells[corner] for row in below)
            and len(set(others)) == len(others)
            and (corner not in numeric or others[:1] == ["0"] or len(others) > 2)
        )
    texts = [cell for j, cell in enumerate(cells) if j not in numeric]
    is_named = corner not in numeric and has_role(cells[corner], NAME)
    return len(cells) > 2 and (is_named or bool(with_role(texts, SAMPLE, SYMBOL)))
