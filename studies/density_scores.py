"""How a density estimate is scored against a known law."""

from functools import cache

import numpy as np

from studies.laws import AWKWARD, HELD_OUT, STANDARD

LAWS = STANDARD | AWKWARD | HELD_OUT
SHARES = (np.arange(400) + 0.5) / 400
CENTRAL = slice(4, -4)  # from the 1% quantile to the 99%


@cache
def truth(name):
    """400 evenly spaced quantiles of a law, and its density there."""
    points = LAWS[name].ppf(SHARES)
    return points, LAWS[name].pdf(points)


def l1_error(name, estimates):
    """The L1 distance to the truth, from estimates at its quantiles: twice the mass they fall short by."""
    return 2 * np.clip(1 - estimates / truth(name)[1], 0, None).mean(axis=-1)


def sample(name, n, repeat):
    return LAWS[name].rvs(n, random_state=np.random.default_rng([list(LAWS).index(name), n, repeat]))
