"""Seats in words."""

from typing import Any

import pandas as pd

from groundswell.errors import listing
from groundswell.polls.seats.rules import RULES, Rules
from groundswell.polls.text import plain_table, with_remarks

_SHOWN, _LEAST_TIPPING = 5, 0.03


def system(seats: Any) -> str:
    """The house and its rules, in a sentence."""
    rules: Rules = seats.rules
    places = getattr(seats, "places", ())
    formula = RULES[rules.rule] + f" (first divisor {rules.first_divisor:g})" * (
        rules.first_divisor != 1
    )
    where = f"in each of {len(places):,} regions" if places else "over the whole nation"
    clauses = [f"{seats.house:,} seats, by {formula} {where}"]
    if rules.threshold:
        clauses.append(f"a threshold of {rules.threshold:g}%{' in each region' * bool(places)}")
    if rules.national_threshold:
        clauses.append(f"a national threshold of {rules.national_threshold:g}%")
    clauses += [f"{needed:g}% for {name}" for name, needed in rules.thresholds.items()]
    if rules.exempt:
        clauses.append(f"no threshold for {listing(rules.exempt)}")
    clauses += [f"one list for {listing(members)}" for members in rules.alliances.values()]
    clauses += [f"{count} fixed for {name}" for name, count in rules.fixed.items()]
    sentence = f"{'; '.join(clauses)}. A majority is {seats.needed:,}."
    given = [f"{party} wins {name}" for name, party in getattr(seats, "conditions", {}).items()]
    return sentence + f" Given that {', and '.join(given)}." * bool(given)


def tipping_points(seats: Any) -> pd.DataFrame:
    """Those worth naming. Among hundreds of districts, the likeliest is down to chance."""
    if not getattr(seats, "can_tip", False):
        return pd.DataFrame()
    table: pd.DataFrame = seats.tipping_point()[:_SHOWN]
    return table[table["chance"] >= _LEAST_TIPPING]


def describe(seats: Any, table: pd.DataFrame, level: float) -> str:
    """What printing seats shows."""
    columns = ["series", "median", "lower", "upper", "threshold", "largest", "majority"]
    columns = [name for name in columns if name != "threshold" or seats.rules.has_threshold]
    blocks = [
        "\n".join([system(seats), *seats.notes]),
        f"On {seats.date.date()}: seats, with {100 * level:g}% intervals, and chances\n"
        + _text(table[columns]),
    ]
    coalitions = seats.coalitions(_SHOWN, level=level)
    if not seats.one_party_wins and len(coalitions):
        shown = coalitions[["coalition", "mean", "lower", "upper", "chance", "minimal"]]
        heading = "Chances of a majority, and of one that needs every partner (minimal)\n"
        blocks.append(heading + _text(shown))
    if len(tips := tipping_points(seats)):
        blocks.append(f"The likeliest tipping points for {seats.favourite}\n{_text(tips)}")
    return with_remarks(blocks, seats.fit)


def _text(table: pd.DataFrame) -> str:
    counts = table.columns.intersection(["median", "mean", "lower", "upper"])
    chances = table.columns.intersection(["threshold", "largest", "majority", "chance", "minimal"])
    rounded = table[counts].round().astype(int)
    return plain_table(table.assign(**rounded, **table[chances].map(_chance)), 0)


def _chance(probability: float) -> str:
    """A percentage that never reads as certainty."""
    if 0.01 <= probability <= 0.99:
        return f"{probability:.0%}"
    return "-" if pd.isna(probability) else "<1%" if probability < 0.01 else ">99%"
