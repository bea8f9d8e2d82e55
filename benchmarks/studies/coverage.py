"""How often 90% intervals hold the truth, on simulated surveys. Run: python -m studies.coverage"""

import numpy as np
import pandas as pd
from studies.common import show

import groundswell as gs

SCENARIOS = {
    "no interaction": {},
    "interaction and age curve": {"interaction": 0.3, "age_effect": 0.15},
    "interaction, unequal weights": {"interaction": 0.3, "weight_spread": 0.5},
    "interaction, three four-yearly waves": {"interaction": 0.3, "years": [2008, 2012, 2016]},
    "interaction, uneven waves": {
        "interaction": 0.3,
        "years": [1981, 1990, 1999, 2008, 2017, 2018],
    },
    "interaction, 100 people a wave": {"interaction": 0.3, "respondents": 100},
    "interaction, four ordered answers": {"interaction": 0.3, "categories": 4},
}


def coverage(scenario: dict, seed: int, **options) -> float:
    """The share of one survey's observed cells whose interval holds the truth."""
    survey = gs.simulate_survey(**scenario, seed=seed)
    cells = survey.drop_duplicates(["year", "age"])
    truth = cells["truth"].to_numpy()
    if categories := scenario.get("categories"):
        options["ordered"], truth = range(categories), 1 - truth
    estimate = gs.fit_cohorts(survey, "answer", seed=seed, draws=1000, **options).predict(cells)
    if categories:
        estimate = estimate[estimate["category"] == 0]
    return float(np.mean((estimate["lower"] <= truth) & (truth <= estimate["upper"])))


def main(replicates: int = 100) -> None:
    rows = {}
    for name, scenario in SCENARIOS.items():
        full = [coverage(scenario, seed) for seed in range(replicates)]
        additive = [coverage(scenario, seed, structure="additive") for seed in range(replicates)]
        rows[name] = {
            "default": f"{np.mean(full):.1%}",
            "standard error": f"{np.std(full) / np.sqrt(replicates):.1%}",
            "additive": f"{np.mean(additive):.1%}",
        }
    show(pd.DataFrame(rows).T.rename_axis("truth").reset_index())


if __name__ == "__main__":
    main()
