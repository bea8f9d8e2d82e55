"""A cohort fit in words."""

import textwrap

from groundswell.cohorts.estimates import CohortEstimates
from groundswell.errors import account

_TERMS = {"age": "age curve", "surface": "cohort x period surface"}


def facts(fit: CohortEstimates) -> dict[str, str]:
    """What was fitted, to what, and how well it was sampled, under short headings."""
    tally, specification, grids = fit.tally, fit.specification, fit.curves.grids
    terms = ["cohort curve", "period curve", "year noise"]
    terms += [_TERMS[name] for name in specification.extra_terms]
    terms += [f"shifts by {specification.adjust}"] * bool(tally.levels)
    likelihood = "ordered logistic" if tally.outcome.categories else "binomial"
    normal = ["intercept", "slope_cohort", "slope_period"]
    normal += ["shift"] * bool(tally.levels) + ["log_gap"] * bool(tally.outcome.categories)
    priors = [f"{n} ~ Exponential(mean {specification.prior(n):.3g})" for n in fit.curves.scales]
    priors += [f"{name} ~ Normal(0, {specification.prior(name):g})" for name in normal]
    weight = (
        f"{specification.weight}, with Kish effective counts" if specification.weight else "none"
    )
    born = specification.cohort or f"{specification.year} - {specification.age}"
    size = f" ({tally.observations:,} observations before min_cell)" * (specification.min_cell > 1)
    if specification.trials:
        size = f" of {tally.cells.trials.sum():,.0f} trials"
    step = "" if specification.cadence == 1 else f", every {specification.cadence}"
    return {
        "Counted": str(tally.outcome),
        "Model": f"{specification.structure}, {likelihood}: {', '.join(terms)}",
        "Priors": "; ".join(priors),
        "Cohorts": f"{grids['cohort'][0]} to {grids['cohort'][-1]}, from {born}",
        "Years": f"{grids['year'][0]} to {grids['year'][-1]}{step}",
        "Weight": weight,
        "Rows used": f"{tally.used:,} of {tally.used + sum(tally.dropped.values()):,}, in "
        f"{len(tally.cells.year):,} cells{size}",
        "Rows dropped": account(tally.dropped),
        **({"Notes": " ".join(tally.notes)} if tally.notes else {}),
        "Draws": f"{fit.curves.draws:,}, seed {specification.seed}; {fit.diagnostics}",
    }


def heading(fit: CohortEstimates) -> str:
    """The item's name, and its topic where that says more."""
    item, title = fit.specification.item, fit.tally.outcome.title
    return str(item) if title.casefold() == str(item).casefold() else f"{item}: {title}"


def lay_out(lines: dict[str, str]) -> str:
    """Facts as an aligned, wrapped block of text."""
    wrapper = textwrap.TextWrapper(100, subsequent_indent=" " * 14, break_on_hyphens=False)
    return "\n".join(wrapper.fill(f"{name:<14}{text}") for name, text in lines.items())
