"""How often an interval holds a known truth."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from calibayes.checks import Floats, Seed, as_numbers, check_level, check_rng, check_whole
from calibayes.errors import ComputationError, InputError
from calibayes.progress import progress
from calibayes.results.estimate import Estimate
from calibayes.results.study import Study

if TYPE_CHECKING:
    from concurrent.futures import Executor

LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
MOST_REPEATS = 10**7
MOST_BATCHES = 100


def coverage(
    procedure: Callable[[Any], Any],
    sampler: Callable[[np.random.Generator, int], Any],
    truth: Any,
    n: int,
    repeats: int = 1000,
    *,
    level: float | None = None,
    levels: Any = LEVELS,
    executor: Executor | None = None,
    rng: Seed = None,
) -> Study:
    """Run an interval on many samples from a known truth, and count how often it holds that truth.

    Parameters
    ----------
    procedure
        Takes a sample and returns an `Estimate`, a pair `(low, high)`, or anything else with
        `low` and `high`, such as a `Curve`.
    sampler
        `sampler(rng, n)` returns a sample, drawn with the numpy generator `rng`.
    truth
        The true value, or an array of them in the shape of the limits, such as one for each order.
    n
        The size of each sample.
    repeats
        The number of samples. At 1,000, a rate near 0.95 is known to within 0.014.
    level
        The level that the interval claims: by default the result's own, or 0.95 for a pair.
        An `Estimate` is read at this level.
    levels
        Further levels at which to check an `Estimate`.
    executor
        Any `concurrent.futures` executor, or Dask's `client.get_executor()`. Each repeat has its
        own seed, so the result does not depend on how the work is split.
    rng
        The seed of the study. Two studies with the same `rng` and `sampler` see the same samples.

    Returns
    -------
    Study
        A repeat that raises, or gives NaN for a limit, counts against the `rate` and is reported.

    Examples
    --------
    >>> import calibayes as cb
    >>> def too_short(x):
    ...     return x.mean() - 1 / len(x) ** 0.5, x.mean() + 1 / len(x) ** 0.5
    >>> study = cb.coverage(too_short, lambda rng, n: rng.normal(size=n), truth=0, n=25)
    >>> study.low < 0.683 < study.high
    True
    """
    for name, function in (("procedure", procedure), ("sampler", sampler)):
        if not callable(function):
            raise InputError(f"{name} must be a function; got {function!r}.")
    truth = as_numbers(truth, "truth", ndim=(0, 1, 2)).copy()
    if truth.size == 0 or np.isnan(truth).any():
        raise InputError("truth must be a number or an array of numbers, with none missing.")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor; got {executor!r}.")
    repeats = check_whole(repeats, "repeats", at_most=MOST_REPEATS)
    job = _Job(
        procedure,
        sampler,
        truth,
        check_whole(n, "n"),
        None if level is None else check_level(level),
        np.unique([check_level(each, "levels") for each in as_numbers(levels, "levels", ndim=(0, 1)).flat]),
        int(check_rng(rng).integers(2**63)),
    )
    outcomes: list[_Outcome] = []
    with (
        progress("Coverage study", repeats, "repeats") as advance,
        closing(_run(job, repeats, executor)) as run,
    ):
        for batch in run:
            outcomes += batch
            advance(len(batch))
    return _study(job, outcomes)


class _Labels(NamedTuple):
    level: float | None = None
    orders: tuple[float, ...] | None = None
    order_name: str = "order"
    method: str = "the procedure"


class _Outcome(NamedTuple):
    values: Floats | None = None  # estimate (NaN where the procedure gives none), low, high
    held: Any = None  # at each further level
    labels: _Labels = _Labels()
    error: str | None = None


@dataclass(frozen=True, eq=False)
class _Job:
    procedure: Callable[[Any], Any]
    sampler: Callable[[np.random.Generator, int], Any]
    truth: Floats
    n: int
    level: float | None
    levels: Floats
    seed: int

    def batch(self, start: int, stop: int) -> list[_Outcome]:
        return [self.repeat(index) for index in range(start, stop)]

    def repeat(self, index: int) -> _Outcome:
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(index,)))
        try:
            result = self.procedure(self.sampler(rng, self.n))
        except Exception as error:
            return _Outcome(error=f"{type(error).__name__}: {error}")
        if not isinstance(result, Estimate):
            labels = _Labels(level=getattr(result, "level", None))
            return _Outcome(self._values(getattr(result, "estimate", None), _limits(result)), labels=labels)
        values = self._values(result.estimate, result.interval(self.level))
        held = None
        if len(self.levels):
            tails, truth = (1 - self.levels) / 2, self.truth[..., None]
            held = (result.law.lower(tails) <= truth) & (truth <= result.law.upper(1 - tails))
        return _Outcome(values, held, _Labels(result.level, result.orders, result.order_name, result.method))

    def _values(self, estimate: Any, limits: Any) -> Floats:
        try:
            low, high = np.asarray(limits, float)
            values = np.array([np.full_like(low, np.nan) if estimate is None else estimate, low, high], float)
        except (TypeError, ValueError):
            raise InputError(
                f"procedure must return an Estimate or a pair (low, high); got {limits!r:.80}."
            ) from None
        if low.shape != self.truth.shape and (self.truth.size, low.size) != (1, 1):
            raise InputError(
                f"The procedure's limits have shape {low.shape} and truth has shape {self.truth.shape}. "
                "Give one true value for each limit."
            )
        if (low > high).any():
            raise InputError(f"procedure must return (low, high) in that order; got {limits!r:.80}.")
        return values.reshape(3, *self.truth.shape)


def _limits(result: Any) -> Any:
    return (result.low, result.high) if hasattr(result, "low") and hasattr(result, "high") else result


def _run(job: _Job, repeats: int, executor: Executor | None) -> Any:
    size = -(-repeats // MOST_BATCHES)
    spans = [(start, min(start + size, repeats)) for start in range(0, repeats, size)]
    if executor is None:
        return (job.batch(*span) for span in spans)
    return _gather([executor.submit(job.batch, *span) for span in spans])


def _gather(futures: list[Any]) -> Iterator[list[_Outcome]]:
    try:
        for future in futures:
            yield future.result()
    except InputError:
        raise
    except Exception as error:  # a repeat's own errors are caught where it runs
        if "pickle" in f"{type(error)} {error}".lower() or "local object" in str(error):
            raise InputError(
                f"The executor cannot send procedure or sampler to its workers ({error}). "
                "Define both at the top level of a module, or use threads or Dask."
            ) from error
        raise ComputationError(f"The executor failed: {type(error).__name__}: {error}") from error
    finally:
        for future in futures:
            future.cancel()


def _study(job: _Job, outcomes: list[_Outcome]) -> Study:
    shape = job.truth.shape
    values = np.full((len(outcomes), 3, *shape), np.nan)
    held = np.zeros((*shape, len(job.levels)))
    answered = [outcome for outcome in outcomes if outcome.values is not None]
    for row, outcome in enumerate(outcomes):
        if outcome.values is not None:
            values[row] = outcome.values
        if outcome.held is not None:
            held += outcome.held.reshape(held.shape)
    labels = answered[0].labels if answered else _Labels()
    other_rates = {}
    if answered and all(outcome.held is not None for outcome in answered):
        other_rates = dict(zip(job.levels.tolist(), np.moveaxis(held, -1, 0) / len(outcomes), strict=True))
    return Study.from_repeats(
        *np.moveaxis(values, 1, 0),
        truth=job.truth,
        n=job.n,
        other_rates=other_rates,
        errors={row: outcome.error for row, outcome in enumerate(outcomes) if outcome.error},
        **labels._replace(level=job.level or labels.level or 0.95)._asdict(),
    )
