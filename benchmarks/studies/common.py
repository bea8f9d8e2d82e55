"""What the studies share: the real data, and printing."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared(name: str) -> Path:
    if not SHARED.is_dir():
        raise SystemExit("This study needs the real data in ../shared.")
    return SHARED / name


@cache
def gss() -> pd.DataFrame:
    return pd.read_csv(shared("data/gss/gss_1972_2024.csv.gz"))


def show(table: pd.DataFrame) -> None:
    """Print a table as Markdown."""
    for row in [table.columns, ["---"] * table.shape[1], *table.to_numpy()]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def disagreement(ours: pd.DataFrame, reference: pd.DataFrame) -> tuple[float, float]:
    """The 99th percentiles of the gap in means, in sds, and of the relative gap in logit widths."""

    def width(table):
        bounds = table[["lower", "upper"]].to_numpy()
        return np.diff(np.log(bounds / (1 - bounds)))[:, 0]

    means = np.abs(ours["mean"].to_numpy() - reference["mean"]) / reference["sd"]
    return np.quantile(means, 0.99), np.quantile(np.abs(width(ours) / width(reference) - 1), 0.99)
