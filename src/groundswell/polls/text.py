"""A poll fit in words."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from groundswell.errors import listing
from groundswell.polls.dates import show
from groundswell.polls.options import LEARN, PollOptions

if TYPE_CHECKING:
    from groundswell.polls.fit import PollFit

_MOST_POLLSTERS_SHOWN, _MOST_JUMPS_SHOWN = 12, 6

MODELS = ("groundswell", "classic walk", "simple average")


def model_lines(options: PollOptions, sized: bool = True) -> dict[str, str]:
    """Each part of the model in a phrase. ``sized`` is whether any poll has a sample size."""

    def size(value: float | str) -> str:
        return "learnt" if value == LEARN else f"{value:g}"

    if options.trend == "walk":
        trend = f"random walk, daily step {size(options.step)}" + ", with jumps" * options.jumps
    else:
        trend = (
            f"Gaussian process ({options.kernel}, {'' if options.revert else 'not '}reverting to "
            f"the mean), length scale {size(options.length_scale)}, "
            f"amplitude {size(options.amplitude)}"
        )
    noise = "from sample size, a design effect and an excess"
    if not sized:
        noise = "learnt, and alike for every poll, as none gives its sample size"
    house = f"drifting over {options.drift:g} days" if options.drift else "constant"
    lines = {
        "Trend": trend,
        "Noise": noise if options.noise == LEARN else f"sd {options.noise:g}",
        "House effects": f"{house}, sd {size(options.house_sd)}",
        "Shared error": "none",
    }
    if options.reference:
        lines["House effects"] += f", zero at the average of {listing(options.reference)}"
    if options.shared_error:
        sd = "sized by party, polling and past elections"
        if options.shared_error != LEARN:
            sd = f"sd {options.shared_error:g} points at 50%"
        lines["Shared error"] = (
            f"{'heavy-tailed, ' * options.heavy_tails}{sd}, of which {options.carry_over:g} "
            "carries over between elections"
        )
    if options.campaign and options.elections:
        lines["Campaign"] = f"the {options.campaign} days before {listing(options.elections)}"
    if votes := [listing(parts) for parts in options.every_parts if len(parts) > 1]:
        lines["One vote"] = "; ".join(votes)
    if options.correlation == LEARN and len(options.series) > 1:
        lines["Correlation"] = "learnt from how the series move and err together"
    listed = {
        "Events": [f"{date} {label}".strip() for date, label in options.events.items()],
        "Withdrawn": [f"{name} on {date}" for name, date in options.withdrawn.items()],
        "Your prior": [f"{name} {mean:g} ± {sd:g}" for name, (mean, sd) in options.prior.items()],
        "Derived": [f"{name} = {formula(weights)}" for name, weights in options.derived.items()],
    }
    lines |= {part: "; ".join(entries) for part, entries in listed.items() if entries}
    return lines


def formula(weights: Mapping[str, Sequence[float]]) -> str:
    """A derived series as a sum."""
    terms = []
    for name, (weight, sd) in weights.items():
        size = f"({abs(weight):g} ± {sd:g}) " if sd else f"{abs(weight):g} " * (abs(weight) != 1)
        terms.append(f"{'-' if weight < 0 else '+'} {size}{name}")
    return " ".join(terms).removeprefix("+ ")


def horizon(days: int) -> str:
    """How long before an election, in words."""
    return "on election eve" if days == 1 else f"{days} days ahead"


def plain_table(table: pd.DataFrame, digits: int) -> str:
    """A table as indented text."""
    text = table.to_string(index=False, float_format=f"{{:z.{digits}f}}".format, na_rep="-")
    return textwrap.indent(text, "  ")


def describe(fit: PollFit, level: float) -> str:
    """What printing a fit shows."""
    polls, found = fit.data.polls, fit.posterior
    counts = polls["pollster"].value_counts()
    heading = (
        f"{_count(len(polls), 'poll')} by {_count(len(counts), 'pollster')}, "
        f"{polls['start'].min().date()} to {polls['end'].max().date()}, "
        f"and {_count(len(fit.data.results), 'election result')}"
    )
    shared = ", allowing for error that all pollsters share" if fit.options.shared_error else ""
    house = fit.house_effects().pivot(index="pollster", columns="series", values="mean")
    house = house.loc[counts.index[:_MOST_POLLSTERS_SHOWN], list(fit.series)]
    some = f", the {len(house)} busiest pollsters" if len(house) < len(counts) else ""
    blocks = [
        heading,
        f"On {show(found.days[-1])}, in percent, with {100 * level:g}% intervals{shared}\n"
        + plain_table(fit.latest(level=level).drop(columns="date"), 1),
        f"House effects, in points{some}\n"
        + plain_table(
            house.rename_axis(index="pollster", columns=None).reset_index(allow_duplicates=True), 1
        ),
    ]
    jumps = fit.jumps(level=level)
    if len(jumps := jumps[jumps["series"].isin(fit.options.series)]):
        largest = jumps.loc[jumps["mean"].abs().groupby(jumps["start"]).idxmax()]
        title = "Jumps, and the series that moved most, in points"
        title += f" (the last {_MOST_JUMPS_SHOWN})" * (len(largest) > _MOST_JUMPS_SHOWN)
        blocks.append(f"{title}\n" + plain_table(largest[-_MOST_JUMPS_SHOWN:].fillna(""), 1))
    if found.levels:
        blocks.append("Other effects, in points\n" + plain_table(fit.effects(level=level), 1))
    lines = model_lines(fit.options, polls["sample_size"].notna().any())
    blocks.append(
        f"Model ({fit.options.preset})\n"
        + "\n".join(f"  {part + ':':15}{text}" for part, text in lines.items())
    )
    if found.priors:
        means = fit.summary().set_index("series", append=True)["mean"].unstack()
        means = means.reindex(index=list(found.priors), columns=list(fit.options.series))
        means.insert(0, "prior", list(found.priors.values()), allow_duplicates=True)
        means = means.rename_axis(index="scale", columns=None).reset_index(allow_duplicates=True)
        blocks.append("Scales\n" + plain_table(means, 2))
    checks = "\n".join(f"  {name}: {each}" for name, each in fit.diagnostics.items())
    blocks.append(f"Checks on {found.opinion.shape[2]:,} draws\n{checks}")
    return with_remarks(blocks, fit)


def with_remarks(blocks: Sequence[str], result: Any) -> str:
    """Blocks of text, and after them the rows that a fit or backtest left out, and its notes."""
    account = [f"Left out {_count(n, 'row')}: {reason}." for reason, n in result.dropped.items()]
    return "\n\n".join(filter(None, [*blocks, "\n".join([*account, *result.notes])]))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
