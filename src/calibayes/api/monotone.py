"""Does a curve ever go the wrong way?"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from calibayes.checks import Seed, check_choice, check_level, check_number, check_rng, listed, plural
from calibayes.data.pairs import Pairs, as_pairs, finite_range
from calibayes.errors import InputError
from calibayes.numerics.monotone import MOST_GROUPS, Rise, find_rises
from calibayes.numerics.pooling import Groups, pool
from calibayes.numerics.salomond import DEFAULT_M0, StepPrior, step_test
from calibayes.numerics.unruly import gross_outliers
from calibayes.results.monotone import MonotoneVerdict, Reversal, evidence
from calibayes.results.result import plain
from calibayes.results.scatter import Scatter, serial_notes
from calibayes.results.text import number, percent
from calibayes.threads import one_thread

DIRECTIONS = ("increasing", "decreasing")
METHODS = ("multiscale", "salomond")
_STRAY = 15  # standard deviations
_MOST_ROWS_SCREENED = 50_000  # in more rows than this, a stray value blinds only a short stretch


@one_thread()
def monotone_test(
    x: Any,
    y: Any,
    direction: str = "increasing",
    *,
    tolerance: float = 0.0,
    trials: Any = None,
    x_order: Any = None,
    method: str = "multiscale",
    m0: float | str | None = None,
    prior: Mapping[str, float] | None = None,
    level: float = 0.95,
    rng: Seed = None,
) -> MonotoneVerdict:
    """Test whether the mean of y ever goes against `direction` as x grows, and find where.

    The default method needs no option for uneven or tied x, 0/1 or count outcomes, changing noise,
    heavy tails or serial correlation.

    Parameters
    ----------
    x
        Numbers, dates or ordered labels.
    y
        Numbers. Rows with a missing x or y are left out and counted.
    direction
        The way that the curve should go: "increasing" or "decreasing". A level stretch is no reversal.
    tolerance
        Ignore reversals of at most this much y (with `trials`, this much of the rate).
    trials
        The number of trials in each row. y is then the number of events.
    x_order
        The labels of x from first to last. An ordered categorical and credit grades need none.
    method
        "multiscale", or "salomond" for the Bayesian test of [1]_, which depends on the units of y.
    m0, prior
        For "salomond": the constant of the threshold (0.1315), or "calibrate" to set it by simulation;
        and any of the hyperparameters `p`, `alpha`, `beta`, `mu` and `m` of prior (17).
    level
        The test has significance 1 - `level`, and the intervals this level.
    rng
        The seed of the simulated null law.

    Returns
    -------
    MonotoneVerdict
        With `reject`, `pvalue`, `sentence`, `regions` and `reversals`. `detectable` is the size of a
        reversal that the data would have shown, and `correlation` the serial correlation allowed for.

    References
    ----------
    .. [1] Rousseau, Salomond and Scricciolo, "On some aspects of the asymptotic properties of Bayesian
       approaches in nonparametric and semiparametric models", Section 3.

    Examples
    --------
    >>> import calibayes as cb
    >>> grades = ["AAA", "AA", "A", "BBB", "BB"]
    >>> verdict = cb.monotone_test(grades, [10, 25, 120, 60, 300], "increasing", trials=5000)
    >>> verdict.reject, verdict.regions
    (True, [('A', 'BBB')])
    """
    check_choice(direction, "direction", DIRECTIONS)
    check_choice(method, "method", METHODS)
    tolerance = check_number(tolerance, "tolerance", at_least=0)
    level, generator = check_level(level), check_rng(rng)
    if method != "salomond" and (m0 is not None or prior is not None):
        raise InputError("m0 and prior belong to method='salomond'; the default test has neither.")
    pairs = as_pairs(x, y, trials=trials, x_order=x_order)
    if method == "multiscale" and trials is None:
        pairs = _without_stray_values(pairs)
    low, high = finite_range(pairs.y, "y") if trials is None else (0.0, 1.0)
    binary = pairs.takes_only(low, high)
    if method == "salomond":
        found = _salomond(pairs, direction, tolerance, _check_m0(m0), _check_prior(prior), level, generator)
    elif low == high:
        sentence = f"No reversal: {pairs.y_name} is constant, and so monotone."
        details = {"detectable": 0.0, "correlation": 0.0}
        found = {"pvalue": 1.0, "reversals": (), "sentence": sentence, "details": details, "notes": ()}
        found["groups"] = pool(pairs.x, pairs.y, None, MOST_GROUPS)
    else:
        found = _multiscale(pairs, direction, tolerance, low, high, binary, level, generator)
    found["details"] = {"n": pairs.n, **({"tolerance": tolerance} if tolerance else {}), **found["details"]}
    found["notes"] = pairs.notes + found["notes"]
    return MonotoneVerdict(
        reject=bool(found["reversals"]),
        direction=direction,
        method=method,
        level=level,
        scatter=Scatter.of(pairs, found["groups"], binary and low < high),
        **found,
    )


def _without_stray_values(pairs: Pairs) -> Pairs:
    """Leave out a stray value or two, whose variance would hide any reversal. Heavy tails stay in."""
    if pairs.n > _MOST_ROWS_SCREENED or pairs.takes_only(*finite_range(pairs.y, "y")):
        return pairs
    stray = gross_outliers(pairs.x, pairs.y / np.abs(pairs.y).max(), sigmas=_STRAY)
    if not 0 < len(stray) <= 2 + pairs.n / 1000:
        return pairs
    note = f"Left out {plural(len(stray), 'gross outlier')}."
    return replace(
        pairs, x=np.delete(pairs.x, stray), y=np.delete(pairs.y, stray), notes=(*pairs.notes, note)
    )


def _multiscale(
    pairs: Pairs,
    direction: str,
    tolerance: float,
    low: float,
    high: float,
    binary: bool,
    level: float,
    rng: np.random.Generator,
) -> dict[str, Any]:
    # The numerics look for rises of a y in [0, 1].
    span = high - low
    origin, unit = (high, -span) if direction == "increasing" else (low, span)
    scaled = pairs.y - origin
    scaled /= unit
    finding = find_rises(
        pairs.x,
        scaled,
        pairs.trials,
        binary=binary,
        tolerance=min(tolerance / span, 1e6),
        alpha=1 - level,
        seed=int(rng.integers(2**63)),
    )
    reversals = _reversals(pairs, finding.rises, span)
    detectable = finding.detectable * span if finding.detectable < 1 or not binary else math.inf
    strength = evidence(finding.pvalue, None)
    if reversals:
        sentence = _found(pairs, direction, reversals, strength, level)
    else:
        beyond = f" of more than {tolerance:g}" if tolerance else ""
        sentence = _not_found(pairs, direction, strength, beyond)
        if math.isinf(detectable):
            sentence += "the data are too few to show a reversal of any size with confidence."
        else:
            sentence += (
                f"a steady {_wrong_way(direction)} of {number(detectable, 2)} across {finding.reach:.0%} "
                "of the data would probably have been found, and a smaller or narrower one could be missed."
            )
    notes = serial_notes(finding.correlation, finding.groups.merged)
    if finding.close_up:
        notes.append("The reversals are very short. Those of one stretch are listed; others are likely.")
    return {
        "pvalue": finding.pvalue,
        "reversals": reversals,
        "sentence": sentence,
        "groups": _in_units(finding.groups, origin, unit),
        "details": {"detectable": detectable, "correlation": finding.correlation},
        "notes": tuple(notes),
    }


def _salomond(
    pairs: Pairs,
    direction: str,
    tolerance: float,
    m0: float | None,
    prior: StepPrior,
    level: float,
    rng: np.random.Generator,
) -> dict[str, Any]:
    if np.abs(pairs.y).max() > 1e100:
        raise InputError(
            "method='salomond' works in the units of y, which must stay below 1e100. Rescale it."
        )
    groups = pool(pairs.x, pairs.y, pairs.trials, MOST_GROUPS)
    sign = -1 if direction == "increasing" else 1
    prior = prior if prior.m is None else replace(prior, m=sign * prior.m)
    finding = step_test(_in_units(groups, 0, sign), prior, m0, tolerance, 1 - level, rng)
    reject = finding.probability > 0.5 and np.ptp(groups.mean) > 0
    reversals = _reversals(pairs, [finding.rise] if reject else [], 1.0)
    strength = evidence(finding.pvalue, finding.probability)
    if reversals:
        sentence = _found(pairs, direction, reversals, strength, level)
    else:
        sentence = _not_found(pairs, direction, strength) + (
            f"the test passes over a {_wrong_way(direction)} of up to {number(float(finding.threshold), 2)}."
        )
    notes = ["This test depends on the units of y, and raises false alarms on steep curves and jumps."]
    if m0 is not None:
        notes.append("It has a p-value, and follows the level, only when m0 is 'calibrate'.")
    return {
        "pvalue": float(finding.pvalue),
        "probability": finding.probability,
        "reversals": reversals,
        "sentence": sentence,
        "groups": groups,
        "details": {"m0": finding.m0, "bins": finding.bins},
        "notes": tuple(notes),
    }


def _check_m0(m0: float | str | None) -> float | None:
    """The constant of the threshold, or None to calibrate it."""
    if isinstance(m0, str):
        check_choice(m0, "m0, if not a number,", ["calibrate"])
        return None
    return DEFAULT_M0 if m0 is None else check_number(m0, "m0", above=0)


def _check_prior(prior: Mapping[str, float] | None) -> StepPrior:
    names = [field.name for field in fields(StepPrior)]
    prior = {} if prior is None else prior
    if not isinstance(prior, Mapping) or not set(prior) <= set(names):
        raise InputError(f"prior must be a mapping with keys among {listed(names)}; got {prior!r}.")
    if "p" in prior:
        check_level(prior["p"], "the prior's p")
    lowest = dict.fromkeys(names, 0.0) | {"m": -1e100}
    return StepPrior(
        **{
            name: check_number(value, f"the prior's {name}", above=lowest[name], at_most=1e100)
            for name, value in prior.items()
        }
    )


def _in_units(groups: Groups, origin: float, unit: float) -> Groups:
    """The groups with their means mapped; what measures spread is left as it is."""
    return replace(groups, mean=origin + unit * groups.mean)


def _reversals(pairs: Pairs, rises: list[Rise], unit: float) -> tuple[Reversal, ...]:
    ends = pairs.axis.decode([rise[:2] for rise in rises])
    places = ends if ends.dtype.kind in "Mm" else ends.tolist()
    return tuple(
        Reversal(start, end, *(float(value) * unit for value in rise[2:]))
        for (start, end), rise in zip(places, rises, strict=True)
    )


def _wrong_way(direction: str) -> str:
    return "fall" if direction == "increasing" else "rise"


def _not_found(pairs: Pairs, direction: str, strength: str, beyond: str = "") -> str:
    return f"No reversal{beyond} found ({strength}). That does not prove that {pairs.y_name} is {direction}: "


def _ends(reversal: Reversal) -> list[Any]:
    """The ends of a range, with digits enough to show its length however far from 0 it lies."""
    start, end = reversal[:2]
    if not isinstance(start, float):
        return [plain(start), plain(end)]
    digits = min(max(7, math.ceil(math.log10(max(-start, end) / (end - start))) + 3), 17)
    return [f"{value:.{digits}g}" for value in (start, end)]


def _found(pairs: Pairs, direction: str, reversals: tuple[Reversal, ...], strength: str, level: float) -> str:
    largest = max(reversals, key=lambda reversal: reversal.size)
    start, end = _ends(largest)
    size, low, high = (number(value, 3) for value in largest[2:])
    among = f" in {len(reversals):,} ranges; the most is" if len(reversals) > 1 else ""
    return (
        f"Not always {direction} ({strength}): {pairs.y_name} {_wrong_way(direction)}s{among} by {size} "
        f"({percent(level)} interval {low} to {high}) within {pairs.x_name} = {start} to {end}."
    )
