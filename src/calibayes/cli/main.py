"""The `calibayes` command: finds the subcommand, and turns errors into messages."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import click

from calibayes.errors import ComputationError, InputError

# name: (module.attribute under cli, summary). Listing them here lets --help run without numpy.
COMMANDS = {
    "entropy": ("entropy.entropy", "Shannon or Rényi entropy of counts or tokens."),
    "diversity": ("entropy.diversity", "Hill numbers: the effective number of species."),
    "rarefy": ("rarefy.command", "Expected diversity at other sample sizes."),
    "compare": ("compare.command", "The difference in diversity between samples or groups."),
    "information": ("information.command", "What one column of symbols tells about another."),
    "summary": ("summary.command", "The mean and quantiles of a column."),
    "density": ("density.command", "The density of a column, with a band."),
    "fit": ("fit.command", "Does a family of distributions fit a column?"),
    "smooth": ("smooth.command", "The curve under noisy points, with a band."),
    "monotone": ("monotone.command", "Does a curve ever go the wrong way?"),
}
BAD_INPUT, FAILED = 2, 3  # 1 is left for a test's verdict


class _Stop(click.ClickException):
    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message)
        self.exit_code = exit_code  # type: ignore[misc]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name][0].split(".")
        return getattr(import_module(f"calibayes.cli.{module}"), attribute)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Stop(str(error), BAD_INPUT) from None
        except BrokenPipeError:
            raise  # click ends quietly when the reader, such as `head`, has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise _Stop(f"{place}{error.strerror or error}", BAD_INPUT) from None
        except ComputationError as error:
            raise _Stop(str(error), FAILED) from None
        except MemoryError:
            raise _Stop("There is not enough memory for this input.", FAILED) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="calibayes")
def main() -> None:
    """Bayesian nonparametric inference whose credible intervals are also confidence intervals."""
