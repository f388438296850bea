"""The options and code by which every subcommand prints, saves and plots its result."""

from __future__ import annotations

import csv
import functools
import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibayes.checks import check_level
from calibayes.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from calibayes.results.result import Result

PLOT_KINDS = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")
MOST_PANELS = 48
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


@dataclass(frozen=True)
class Output:
    """Where a result goes, and in what form."""

    format: str
    path: Path | None
    plot: Path | None

    def emit(self, result: Result | Mapping[str, Result], draw: Callable[[], Axes] | None = None) -> None:
        """Write a result, or one for each group. `draw` stands in for the usual plot, a panel per group."""
        groups: Mapping[Any, Result] = result if isinstance(result, Mapping) else {None: result}
        said = click.get_current_context().meta.get("said", ())
        groups = {
            name: replace(part, notes=tuple(note for note in part.notes if note not in said))
            for name, part in groups.items()
        }
        if self.format == "table":
            text = "\n\n".join(
                ("" if name is None else f"Group {name}\n") + part.report(None).text()
                for name, part in groups.items()
            )
        else:
            text = (_csv if self.format == "csv" else _json)(_columns(groups))
            say(
                f"Note: {note}" if name is None else f"Note ({name}): {note}"
                for name, part in groups.items()
                for note in part.notes
            )
        if self.plot:
            _save(self.plot, _picture(draw or functools.partial(_draw, groups), self.plot.suffix[1:].lower()))
        if self.path:
            _save(self.path, f"{text}\n".encode(errors="backslashreplace"))
        else:
            click.echo(text, color=True)  # or click would strip what looks like a colour code from names


def say(lines: Iterable[str]) -> None:
    """Tell the user what was read or left out, on standard error. No result then repeats it."""
    for line in lines:
        click.get_current_context().meta.setdefault("said", set()).add(line)
        click.echo(line, err=True)


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --level, --format, --output and --plot. The command receives `level` and `output`."""
    file = click.Path(dir_okay=False, path_type=Path)

    @click.option(
        "--level",
        type=float,
        default=0.95,
        show_default=True,
        callback=_level,
        help="Level of the intervals or the test.",
    )
    @click.option(
        "--format",
        "form",
        type=click.Choice(["table", "csv", "json"], case_sensitive=False),
        help="A readable table (the default), or tidy rows at full precision.",
    )
    @click.option(
        "-o",
        "--output",
        "path",
        type=file,
        callback=_target,
        help="Write the result to this file; .csv and .json set the format.",
    )
    @click.option(
        "--plot",
        type=file,
        callback=_target,
        help="Draw the result to this file: .png, .pdf, .svg and others.",
    )
    @functools.wraps(command)
    def with_output(form: str | None, path: Path | None, plot: Path | None, **options: Any) -> None:
        by_name = {".csv": "csv", ".json": "json"}.get(path.suffix.lower()) if path else None
        _spare_inputs([path, plot])
        command(output=Output(form or by_name or "table", path, plot), **options)

    return with_output


class Numbers(click.ParamType):
    """Several numbers in one option: 0,1,2."""

    name = "numbers"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        if isinstance(value, tuple):
            return value
        try:
            return tuple(float(part) for part in value.split(","))
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers such as 0.5,1,2.", param, ctx)


def _level(ctx: click.Context, param: click.Parameter, level: float) -> float:
    return check_level(level, "--level")


def _target(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Refuse a file that cannot be written before the work is done, not after."""
    if path is None or (param.name == "path" and str(path) == "-"):
        return None
    if not path.parent.is_dir():
        raise click.BadParameter(f"the folder {str(path.parent)!r} does not exist.")
    if param.name == "plot" and path.suffix.lower() not in PLOT_KINDS:
        raise click.BadParameter(f"the name must end in one of {', '.join(PLOT_KINDS)}.")
    return path


def _spare_inputs(targets: list[Path | None]) -> None:
    given = click.get_current_context().params
    names = [given.get(name) or () for name in ("file", "files", "metadata")]
    inputs = [path for name in names for path in (name if isinstance(name, tuple) else [name])]
    for target in targets:
        if (
            target
            and target.exists()
            and any(os.path.exists(path) and target.samefile(path) for path in inputs)
        ):
            raise InputError(f"{target} is an input of this command. Write the result to another file.")


def _columns(groups: Mapping[Any, Result]) -> dict[str, list[Any]]:
    parts = [part.columns() for part in groups.values()]
    sizes = [len(next(iter(part.values()))) for part in parts]
    joined: dict[str, list[Any]] = {}
    if None not in groups:
        joined["group"] = [name for name, size in zip(groups, sizes, strict=True) for _ in range(size)]
    for name in dict.fromkeys(name for part in parts for name in part):
        pieces = (part.get(name, [None] * size) for part, size in zip(parts, sizes, strict=True))
        joined[name] = [value for piece in pieces for value in piece]
    return joined


def _csv(columns: Mapping[str, list[Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) else value
        return None if value != value else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(zip(*(map(cell, column) for column in columns.values()), strict=True))
    return text.getvalue().removesuffix("\n")


def _json(columns: Mapping[str, list[Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, list):
            return [cell(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode
    rows = zip(*(map(cell, column) for column in columns.values()), strict=True)
    return "[\n" + ",\n".join(encode(dict(zip(columns, row, strict=True))) for row in rows) + "\n]"


def _draw(groups: Mapping[Any, Result]) -> Axes:
    from calibayes.results import plotting

    if None in groups:
        return groups[None].plot()
    if len(groups) > MOST_PANELS:
        raise InputError(
            f"--plot draws a panel for each group, at most {MOST_PANELS}; there are {len(groups):,}."
        )
    panels = plotting.panels(len(groups), size=(5, 3.6))
    for ax, (name, part) in zip(panels, groups.items(), strict=True):
        part.plot(ax)
        plotting.label(ax, title=f"{name}\n{ax.get_title('left')}".strip())
    return panels[0]


def _picture(draw: Callable[[], Axes], kind: str) -> bytes:
    import matplotlib

    matplotlib.use("agg")
    from matplotlib import pyplot

    figure: Any = draw().figure
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=200)
    pyplot.close(figure)
    return picture.getvalue()


def _save(path: Path, content: bytes) -> None:
    """Write beside the file and then rename, so that a failure leaves the old file as it was."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        path.write_bytes(content)
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        if path.exists():
            partial.chmod(path.stat().st_mode)
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
