"""Small, usual and ten-times inputs, as files."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from measure import GSS, SCRATCH, poll_file

POLLS = {
    "small": (poll_file("australia_to_oct_2023"), ["ALP", "LNP"]),
    "usual": (poll_file("australia_2022_2025"), ["ALP", "LNP", "GRN", "ONP"]),
    "ten times": (poll_file("us_generic_ballot"), ["DEM", "REP"]),
}


def sizes(quick: bool) -> tuple[str, ...]:
    return ("small",) if quick else ("small", "usual", "ten times")


@cache
def survey_file(size: str) -> Path:
    """The GSS; every 20th of its rows; or ten times as many, drawn from them with replacement."""
    if size == "usual":
        return GSS
    survey, path = pd.read_csv(GSS, dtype=str), SCRATCH / f"{size}.csv.gz"
    drawn = np.sort(np.random.default_rng(0).integers(len(survey), size=10 * len(survey)))
    chosen = survey[::20] if size == "small" else survey.iloc[drawn]
    chosen.to_csv(path, index=False, compression={"method": "gzip", "compresslevel": 1})
    return path
