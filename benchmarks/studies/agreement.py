"""Full and ordinal fits against long NUTS runs. Run: python -m studies.agreement"""

import sys

import pandas as pd
from studies.common import disagreement, gss, show

import groundswell as gs

ORDERED = {"ordered": [1, 2, 3, 4], "proportional": True}
CASES = {
    "grass, full": ("grass", None, {}),
    "grass, full, other-race graduates": ("grass", "race == 3 and degree == 4", {}),
    "premarsx, ordinal": ("premarsx", None, ORDERED),
    "premarsx, ordinal, other-race graduates": ("premarsx", "race == 3 and degree == 4", ORDERED),
}


def main(draws: int = 12_000) -> None:
    rows = []
    for name, (item, subgroup, options) in CASES.items():
        survey = gss().query(subgroup) if subgroup else gss()
        ours = gs.fit_cohorts(survey, item, **options)
        nuts = gs.fit_cohorts(survey, item, method="nuts", draws=draws, **options)
        means, widths = disagreement(ours.predict(ours.cells), nuts.predict(ours.cells))
        scales = (ours.summary()["mean"] - nuts.summary()["mean"]).abs() / nuts.summary()["sd"]
        rows.append(
            {
                "fit": name,
                "respondents": f"{ours.observations:,}",
                "cell means (0.12 sd)": f"{means:.3f}",
                "widths (15%)": f"{widths:.1%}",
                "scales (0.15 sd)": f"{scales.max():.3f}",
                "the reference": str(nuts.diagnostics),
            }
        )
        print(rows[-1], file=sys.stderr)
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
