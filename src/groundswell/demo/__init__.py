"""Small real data sets that work offline. README.md in this folder credits their sources."""

from importlib.resources import files

import pandas as pd

_CIRCUMSTANCES = {
    "abany": "for any reason",
    "abdefect": "for a serious defect in the baby",
    "abhlth": "if the woman's health is in danger",
    "abnomore": "if she wants no more children",
    "abpoor": "if she cannot afford more children",
    "abrape": "after rape",
    "absingle": "if she is single and will not marry",
}


def _read(name: str, *dates: str) -> pd.DataFrame:
    with (files(__name__) / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, parse_dates=list(dates))


def demo_survey() -> pd.DataFrame:
    """The GSS abortion questions, 1972 to 2018, as counts by ``cohort`` and ``year``.

    ``abany`` counts the yeses among ``abany_asked``, and so on for six more items.
    """
    counts = _read("abortion_counts")
    counts.attrs["variable_labels"] = {
        item: f"Support for legal abortion {when}" for item, when in _CIRCUMSTANCES.items()
    }
    return counts


def demo_respondents() -> pd.DataFrame:
    """Party identification in the GSS, 1972 to 2018: one row a person, made from counts.

    ``party`` is Democrat, Independent or Republican, beside ``year`` and ``age``.
    """
    counts = _read("party_counts").melt(["cohort", "year"], var_name="party", value_name="people")
    rows = counts.loc[counts.index.repeat(counts["people"])].reset_index(drop=True)
    rows = rows.assign(age=rows["year"] - rows["cohort"])[["year", "age", "party"]]
    rows.attrs["variable_labels"] = {"party": "Party identification"}
    return rows


def demo_polls() -> pd.DataFrame:
    """Australian polls from 2004 to 2007, with the series ``ALP``, ``Coalition`` and ``Greens``."""
    return _read("australian_polls", "start", "end")


def demo_results() -> pd.DataFrame:
    """The Australian elections of 2004 and 2007."""
    return _read("australian_results", "date")
