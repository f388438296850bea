"""Bayesian nonparametric inference whose credible intervals are also confidence intervals.

Counts: `entropy`, `diversity`, `rarefaction`, `compare`, `compare_groups`, `read_counts`, `Counts`.
Two columns of symbols: `mutual_information`, `conditional_entropy`.
A column of numbers: `mean`, `quantile`, `functional`, `density`, `fit_test`.
Curves: `smooth`, `denoise`, `monotone_test`.
Checking an interval: `coverage`. The papers' own quantities: `calibayes.theory`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from calibayes import theory as theory
    from calibayes.api.compare import compare as compare
    from calibayes.api.coverage import coverage as coverage
    from calibayes.api.denoise import denoise as denoise
    from calibayes.api.density import density as density
    from calibayes.api.entropy import diversity as diversity
    from calibayes.api.entropy import entropy as entropy
    from calibayes.api.fit import fit_test as fit_test
    from calibayes.api.groups import compare_groups as compare_groups
    from calibayes.api.information import conditional_entropy as conditional_entropy
    from calibayes.api.information import mutual_information as mutual_information
    from calibayes.api.monotone import monotone_test as monotone_test
    from calibayes.api.rarefaction import rarefaction as rarefaction
    from calibayes.api.smooth import smooth as smooth
    from calibayes.api.summaries import functional as functional
    from calibayes.api.summaries import mean as mean
    from calibayes.api.summaries import quantile as quantile
    from calibayes.data.counts import Counts as Counts
    from calibayes.errors import ComputationError as ComputationError
    from calibayes.errors import InputError as InputError
    from calibayes.io.read import read_counts as read_counts
    from calibayes.results.curve import Curve as Curve
    from calibayes.results.estimate import Estimate as Estimate
    from calibayes.results.verdict import Verdict as Verdict

# Each name is imported on first use, so that `import calibayes` loads neither numpy nor scipy.
_MODULE_OF = {
    "ComputationError": "errors",
    "Counts": "data.counts",
    "Curve": "results.curve",
    "Estimate": "results.estimate",
    "InputError": "errors",
    "Verdict": "results.verdict",
    "compare": "api.compare",
    "compare_groups": "api.groups",
    "conditional_entropy": "api.information",
    "coverage": "api.coverage",
    "denoise": "api.denoise",
    "density": "api.density",
    "diversity": "api.entropy",
    "entropy": "api.entropy",
    "fit_test": "api.fit",
    "functional": "api.summaries",
    "mean": "api.summaries",
    "monotone_test": "api.monotone",
    "mutual_information": "api.information",
    "quantile": "api.summaries",
    "rarefaction": "api.rarefaction",
    "read_counts": "io.read",
    "smooth": "api.smooth",
}
__all__ = [*_MODULE_OF, "theory"]


def __getattr__(name: str) -> Any:
    if name == "theory":
        return import_module("calibayes.theory")
    if name == "__version__":
        return import_module("importlib.metadata").version("calibayes")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'calibayes' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"calibayes.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
