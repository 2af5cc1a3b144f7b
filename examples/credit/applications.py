"""Writes generated loan applications as a lender's system might export them: past.csv and recent.csv."""

import numpy as np
import pandas as pd

COUNT, RECENT = 4000, 1000
rng = np.random.default_rng(0)

debt = rng.gamma(3, 9, COUNT).clip(0, 90)
employed = rng.gamma(1.5, 5, COUNT).clip(0, 40)
income = rng.lognormal(10.6, 0.45, COUNT)
arrears = rng.poisson(np.where(np.arange(COUNT) % 20, 0.35, 5))
housing = rng.choice(["owner", "tenant", "family"], COUNT, p=[0.45, 0.4, 0.15])
purpose = rng.choice(["car", "home", "study", "business", "consolidation"], COUNT)

log_odds = (
    -2.6
    + 3.2 / (1 + np.exp(-(debt - 38) / 6))
    + 1.8 * (employed < 3) * (housing == "tenant")
    + 1.1 * np.minimum(arrears, 2)
    + 0.9 * np.isin(purpose, ["business", "consolidation"])
    - 1.2 * np.log(income / 40_000)
    # Two traps. Only the safest of the heavily indebted were ever given a loan, so they look good in the data.
    - 3.5 * (debt > 62)
    # And those with four or more arrears got a loan only with a guarantor, so they nearly all repaid.
    - 5.0 * (arrears >= 4)
)

applications = pd.DataFrame(
    {
        "ID": [f"A{number:05}" for number in range(COUNT)],
        "Debt to income (%)": debt.round(1),
        "Years employed": np.where(rng.random(COUNT) < 0.06, np.nan, employed.round(1)),
        "Annual income": income.round(-2),
        "Payments missed": arrears,
        "Housing": housing,
        "Purpose": purpose,
        "Branch": rng.choice(["north", "south", "east", "west"], COUNT),
        "Outcome": np.where(rng.logistic(size=COUNT) < log_odds, "default", "repaid"),
    }
)
for name, rows in (("past.csv", applications[:-RECENT]), ("recent.csv", applications[-RECENT:])):
    rows.to_csv(name, sep=";", decimal=",", na_rep="n/a", index=False)
