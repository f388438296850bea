import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:python|sh)")], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, str(page), "exec"), names)
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if line.startswith("calibayes "):
            words = shlex.split(line, comments=True)[1:]
            done = cli(*words)
            assert done.exit_code in ((0, 1) if "--check" in words else (0,)), f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_that_of_the_docstrings():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.page(), (
        "run python -m docs.make_reference"
    )


def test_ci_runs_the_readmes_test_command():
    command = next(line for line in "".join(blocks(PAGES[0], "sh")).splitlines() if line.endswith("pytest"))
    assert command in (ROOT / ".ci" / "run").read_text()
