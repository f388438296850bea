"""Write docs/reference.md from the public docstrings: `python -m docs.make_reference`."""

import inspect
import re
from pathlib import Path

import calibayes
from calibayes.results import (
    comparison,
    denoise,
    density,
    diagnosis,
    fit,
    monotone,
    rarefaction,
    smooth,
    study,
)

PAGE = Path(__file__).with_name("reference.md")
RESULTS = [
    rarefaction.Rarefaction,
    comparison.Comparison,
    density.Density,
    fit.FitVerdict,
    smooth.SmoothCurve,
    denoise.SignalCurve,
    monotone.MonotoneVerdict,
    study.Study,
    diagnosis.Diagnosis,
]
PLUMBING = {"columns", "report", "from_law", "from_model", "from_repeats", "stack", "count", "index"}


def signature(name, function):
    """The call as a user writes it, without annotations."""
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values() if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}".replace("2.718281828459045", "e")


def markdown(docstring):
    """NumPy's sections as Markdown: terms become a list, and examples a code block."""
    opening, *sections = re.split(r"^(\w[\w ]*)\n-{4,}\n", docstring or "", flags=re.MULTILINE)
    parts = [opening.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body.strip()}\n```"
        elif title in ("Parameters", "Returns", "Attributes"):
            terms = re.findall(r"^(\S.*)((?:\n +.*)*)", body, flags=re.MULTILINE)
            body = "\n".join(f"- `{term}`: {' '.join(text.split())}".rstrip(": ") for term, text in terms)
        parts += [f"**{title}**", body.strip()]
    return "\n\n".join(parts)


def entry(name, value):
    parts = [f"### {name}"]
    if inspect.isfunction(value) or value is calibayes.Counts:
        parts.append(f"```text\n{signature(name, value)}\n```")
    parts.append(markdown(inspect.getdoc(value)))
    if inspect.isclass(value):
        public = (calibayes.Estimate, calibayes.Curve, calibayes.Verdict)
        inherited = {member for base in value.__mro__[1:] if base in public for member in dir(base)} - vars(
            value
        ).keys()
        for member in sorted(set(dir(value)) - PLUMBING - inherited):
            found = getattr(value, member)
            if member.startswith("_") or not inspect.getdoc(found):
                continue
            if inspect.isfunction(found) or inspect.ismethod(found):
                parts.append(
                    f"#### `{signature(f'{name}.{member}', found)}`\n\n{markdown(inspect.getdoc(found))}"
                )
            elif isinstance(found, property):
                parts.append(f"#### `{name}.{member}`\n\n{markdown(inspect.getdoc(found))}")
    return "\n\n".join(parts)


def page():
    public = {name: getattr(calibayes, name) for name in sorted(calibayes.__all__) if name != "theory"}
    sections = {
        "Calls": {name: value for name, value in public.items() if inspect.isfunction(value)},
        "Classes": {name: value for name, value in public.items() if inspect.isclass(value)},
        "The results of particular calls": {kind.__name__: kind for kind in RESULTS},
        "Theory": {
            f"theory.{name}": getattr(calibayes.theory, name) for name in sorted(calibayes.theory.__all__)
        },
    }
    parts = [
        "# API reference",
        "Built from the docstrings. Every result also has `method`, `level` and `notes`.",
    ]
    for title, members in sections.items():
        parts += [f"## {title}", *(entry(name, value) for name, value in members.items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
