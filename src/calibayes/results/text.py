"""Numbers and tables as a person reads them, in a terminal or a notebook."""

from __future__ import annotations

import html
import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

WIDTH = 100
MISSING = "-"


def number(value: Any, digits: int = 4) -> str:
    """A cell: text as it is, whole numbers in full, others to `digits` significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if not isinstance(value, float):
        return str(value)
    if value == 0 or math.isinf(value):
        return f"{value + 0.0:g}"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits - 1}e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits - 1}e}"))))
    return f"{value:,.{max(digits - 1 - magnitude, 0)}f}"


def digits_for(estimate: float, low: float, high: float) -> int:
    """Significant digits enough to tell the limits of a narrow interval apart."""
    if not (math.isfinite(high - low) and high - low > 1e-11 * abs(estimate) > 0):
        return 4
    return min(max(4, math.ceil(math.log10(abs(estimate)) - math.log10(high - low)) + 2), 12)


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def cells(columns: Mapping[str, Sequence[Any]], labels: Sequence[str] = ()) -> dict[str, list[str]]:
    """Format columns. Those named in `labels` tell the rows apart, so they show in full."""
    if {"estimate", "low", "high"} <= columns.keys():
        digits = list(map(digits_for, columns["estimate"], columns["low"], columns["high"]))
    else:
        digits = [4] * len(next(iter(columns.values()), ()))
    shown = {}
    for name, column in columns.items():
        if name in labels:
            shown[name] = [f"{value:.7g}" if isinstance(value, float) else number(value) for value in column]
        elif name in ("estimate", "low", "high", "observed"):
            shown[name] = list(map(number, column, digits))
        else:
            shown[name] = list(map(number, column))
    return shown


@dataclass(frozen=True)
class Report:
    """A heading, a table of formatted cells, and notes. The first `left` columns align left."""

    heading: str
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    notes: Sequence[str] = ()
    left: int = 0

    def text(self) -> str:
        lines = [part for line in self.heading.splitlines() for part in _wrap(line, "")]
        padded = []
        for place, (name, column) in enumerate(self.columns.items()):
            texts = [_printable(cell) for cell in (name.replace("_", " "), *column)]
            widths = [_width(cell) for cell in texts]
            widest = max(widths)
            gaps = [" " * (widest - width) for width in widths]
            pairs = zip(texts, gaps, strict=True)
            padded.append([cell + gap if place < self.left else gap + cell for cell, gap in pairs])
        lines += ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        lines += [line for note in self.notes for line in _wrap(f"Note: {note}", "  ")]
        return "\n".join(lines)

    def html(self) -> str:
        def row(tag: str, texts: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

        parts = [f"<p><b>{html.escape(line)}</b></p>" for line in self.heading.splitlines()]
        if self.columns:
            head = row("th", [name.replace("_", " ") for name in self.columns])
            body = "".join(row("td", texts) for texts in zip(*self.columns.values(), strict=True))
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
        parts += [f"<p><small>{html.escape(note)}</small></p>" for note in self.notes]
        # The classes keep a notebook from reading a name such as $x$ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrap(line: str, indent: str) -> list[str]:
    return textwrap.wrap(
        _printable(line), WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _printable(text: str) -> str:
    """Show control characters as escapes, so that a name cannot break a row or drive the terminal."""
    if text.isprintable():
        return text
    return "".join(repr(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs") else char for char in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
