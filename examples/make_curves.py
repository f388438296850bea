"""Write the simulated files grades.csv, doses.csv and river.csv beside this script."""

from pathlib import Path

import numpy as np
import pandas as pd

folder, rng = Path(__file__).parent, np.random.default_rng(6)

# Seven credit grades, of which BB defaults less often than BBB.
loans = np.array([2400, 3900, 5200, 6100, 4300, 2800, 900])
defaults = rng.binomial(loans, [0.002, 0.005, 0.012, 0.041, 0.022, 0.08, 0.19])
grades = {"grade": ["AAA", "AA", "A", "BBB", "BB", "B", "CCC"], "defaults": defaults, "loans": loans}
pd.DataFrame(grades).to_csv(folder / "grades.csv", index=False)

# Growth falls with the dose, but low doses stimulate one of the two strains.
dose = rng.uniform(0, 10, 300).round(2)
strain = np.repeat(["wild", "mutant"], 150)
growth = 10 / (1 + (dose / 6) ** 4) + 3 * (strain == "mutant") * np.exp(-((dose - 2.5) ** 2) / 2)
doses = {"strain": strain, "dose": dose, "growth": (growth + rng.normal(0, 0.7, 300)).round(2)}
pd.DataFrame(doses).to_csv(folder / "doses.csv", index=False)

# Three years of weekly river temperatures, with noise that lingers.
weeks = pd.date_range("2021-01-04", periods=156, freq="7D")
noise = np.convolve(rng.normal(0, 0.8, 175), 0.5 ** np.arange(20), "valid")
celsius = 11 - 7 * np.cos(2 * np.pi * (np.arange(156) - 3) / 52.2) + noise
pd.DataFrame({"week": weeks, "celsius": celsius.round(1)}).to_csv(folder / "river.csv", index=False)
