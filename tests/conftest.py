import os
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from calibayes.cli.main import main

matplotlib.use("agg")


@pytest.fixture(scope="session")
def shared():
    """The `data` folder of the reference material, which has its own licences and is not in the project."""
    folder = os.environ.get("CALIBAYES_SHARED")
    if not folder:
        pytest.skip("set CALIBAYES_SHARED to the folder of reference data")
    return Path(folder) / "data"


@pytest.fixture
def cli():
    """Run the command line in this process. A traceback fails the test."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(
            main, [str(word) for word in arguments], input=stdin, catch_exceptions=False
        )

    return run


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")
