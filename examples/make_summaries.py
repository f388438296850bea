"""Write visits.csv: made-up clinic visits, for the pages on summaries, densities and tests of fit."""

from pathlib import Path

import numpy as np
import pandas as pd

rng = np.random.default_rng(5)
n = 600
clinic = rng.choice(["north", "south"], n)
walk_in = rng.random(n) < np.where(clinic == "north", 0.15, 0.55)
wait = np.where(walk_in, rng.normal(48, 8, n), rng.gamma(2.5, 5, n))
minutes = rng.gamma(6, 3, n)
cost = np.where(rng.random(n) < 0.2, 0, minutes * rng.lognormal(1, 0.5, n))
visits = pd.DataFrame(
    {"clinic": clinic, "wait": wait.round(1), "minutes": minutes.round().astype(int), "cost": cost.round(2)}
)
visits.loc[rng.choice(n, 4, replace=False), "wait"] = np.nan
visits.to_csv(Path(__file__).with_name("visits.csv"), index=False)
