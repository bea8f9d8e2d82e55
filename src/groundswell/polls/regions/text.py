"""A regional fit in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from groundswell.errors import listing
from groundswell.polls.dates import show
from groundswell.polls.regions.record import Record
from groundswell.polls.text import plain_table, with_remarks

if TYPE_CHECKING:
    from groundswell.polls.regions.fit import RegionalFit

_MOST_ROWS = 60


def coverage(fit: RegionalFit) -> str:
    """How many polls there are, and of where."""
    places = fit.data.polls[fit.regional.region]
    local = places[places != fit.nation]
    if local.empty:
        return f"Every poll is national, and none is of one of the {len(fit.regions):,} regions."
    return (
        f"{len(places) - len(local):,} national and {len(local):,} regional polls, which reach "
        f"{local.nunique():,} of {len(fit.regions):,} regions."
    )


def model_lines(fit: RegionalFit) -> dict[str, str]:
    """Each part of the model in a phrase."""
    record, similar = Record(fit.country), fit.regional.similar
    last = record.misses[-1].day if record.misses else None
    lines = {
        "Start": f"each region's result on {show(fit.data.base)}",
        "Movement": "a national random walk, one that similar regions share, and each region's own",
        "Similarity": "from earlier results" + f", and from {listing(similar)}" * bool(similar),
        "House effects": "constant, and shared by all regions",
        "Shared error": f"an sd of {record.national_error.max():.1f} points at 50% in the nation, "
        f"and a further {record.regional_error.mean():.1f} in each region",
        "Earlier misses": "none known, as no poll is from just before an earlier result"
        if last is None
        else f"{len(record.misses)}, of which part of that on {show(last)} carries over",
    }
    if fit.options.campaign and fit.options.elections:
        lines["Campaign"] = (
            f"the {fit.options.campaign} days before {listing(fit.options.elections)}"
        )
    return lines


def describe(fit: RegionalFit, level: float) -> str:
    """What printing a regional fit shows."""
    latest, polls = fit.latest(level=level), fit.data.polls
    wide = latest.pivot(index="region", columns="series", values="mean")
    wide = wide.reindex(index=latest["region"].unique(), columns=list(fit.series))
    counts = polls[fit.regional.region].value_counts().reindex(wide.index, fill_value=0)
    wide.insert(0, "polls", counts, allow_duplicates=True)
    wide = wide.drop(index=fit.nation, errors="ignore").rename_axis(columns=None)
    some = f", the first {_MOST_ROWS} (see latest())" * (len(wide) > _MOST_ROWS)
    today = show(fit.posterior.days[-1])
    blocks = [f"{coverage(fit)} The first began on {polls['start'].min().date()}."]
    if fit.regional.votes:
        nation = fit.latest(region=fit.nation, level=level).drop(columns=["date", "region"])
        heading = f"The nation on {today}, in percent, with {100 * level:g}% intervals\n"
        blocks.append(heading + plain_table(nation, 1))
    table = wide[:_MOST_ROWS].reset_index(allow_duplicates=True)
    blocks.append(f"The regions on {today}{some}\n" + plain_table(table, 1))
    lines = model_lines(fit).items()
    blocks.append("Model\n" + "\n".join(f"  {part + ':':16}{text}" for part, text in lines))
    checks = "\n".join(f"  {name}: {each}" for name, each in fit.diagnostics.items())
    blocks.append(f"Checks on {fit.posterior.swing.shape[2]:,} draws\n{checks}")
    return with_remarks(blocks, fit)
