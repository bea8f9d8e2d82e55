"""What to fit: every option of `fit_cohorts`, checked and frozen."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from groundswell.cohorts import spans
from groundswell.engine.arrays import Seed
from groundswell.engine.inference import DRAWS, check_options
from groundswell.errors import InputError, listing, unknown
from groundswell.names import find_name, name_key
from groundswell.options import (
    checked,
    column_name,
    mapping,
    number,
    one_of,
    option,
    random_seed,
    several,
    switch,
    whole,
)

Code: TypeAlias = int | float | str
Codes: TypeAlias = Code | Iterable[Code]

# The options that say what kind of answer the item holds. Only two pairs go together.
OUTCOMES = ("yes", "no", "ordered", "categories", "numeric", "trials", "percent")
STRUCTURES = {
    "full": ("age", "surface"),
    "additive": (),
    "age": ("age",),
    "surface": ("surface",),
}
PRESETS: dict[str, dict[str, Any]] = {
    "classic": {
        "structure": "additive",
        "cadence": 2,
        "cohorts": (1900, 2000),
        "min_cell": 10,
        "weighting": "cell",
        "top_code": False,
        "proportional": True,
    },
}
# In logits. A sigma's entry is the mean of its exponential prior; the others are normal sds.
PRIORS = {
    "intercept": 1.0,
    "slope_cohort": 1.0,
    "slope_period": 1.0,
    "shift": 1.0,
    "log_gap": 1.5,
    "log_noise": 1.0,
    "sigma_cohort": 0.125,
    "sigma_period": 0.125,
    "sigma_year": 0.2,
    "sigma_age": 0.004,
    "sigma_surface": 0.15,
    "sigma_group_level": 0.5,
    "sigma_group_cohort": 0.15,
    "sigma_group_period": 0.15,
    "sigma_group_year": 0.08,
    "sigma_crossed_level": 0.2,
    "sigma_crossed_trend": 0.1,
    "sigma_answer": 0.15,
    "sigma_answer_year": 0.1,
}
_LABELS = "{'sex': {1: 'Men', 2: 'Women'}}"


class CohortOptions(TypedDict, total=False):
    """The options as a user may give them. `fit_cohorts` describes each."""

    yes: Codes | None
    no: Codes | None
    ordered: Iterable[Code] | None
    categories: Iterable[Code] | None
    numeric: bool
    trials: str | None
    percent: bool
    missing: Codes | Mapping[str, Codes] | None
    labels: Mapping[str, Mapping[Any, str]] | None
    title: str | None
    where: Mapping[str, Codes] | None
    weight: str | bool | None
    weighting: Literal["wave", "cell"]
    year: str
    age: str | None
    cohort: str | None
    top_code: int | Literal[False] | None
    strata: str | None
    cluster: str | None
    adjust: str | Iterable[str] | None
    reference: Code | Iterable[Code] | Mapping[str, Code] | None
    proportional: bool
    structure: Literal["full", "additive", "age", "surface"]
    cadence: int
    cohorts: tuple[int, int] | None
    min_cell: int
    priors: Mapping[str, float] | None
    generations: spans.Generations
    age_groups: bool | Iterable[spans.Ages]
    mix: int | None
    forecast: int | None
    backtest: bool | int | Iterable[int]
    preset: Literal["classic"] | None
    method: Literal["exact", "laplace", "nuts"]
    draws: int
    seed: Seed


def plain(value: Any) -> Code:
    """A code as Python's own int, float or str, so that it prints and saves cleanly."""
    if isinstance(value, Real | np.bool_):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value)


def _codes(name: str, codes: Any) -> tuple[Code, ...]:
    if not (found := tuple(map(plain, several(name, codes)))):
        raise InputError(f"{name} is empty. List at least one code or label.")
    return found


def _code(name: str, code: Any) -> Code:
    return _codes(name, code)[0]


def _top_code(name: str, age: Any) -> int | bool:
    return False if age is False else whole(name, age, 20, 120)


def _codes_by_column(name: str, given: Any) -> dict[str, tuple[Code, ...]]:
    by_column = mapping(name, given, "{'region': [8, 9]}", several)
    return {str(column): tuple(map(plain, codes)) for column, codes in by_column.items()}


def _labels(column: str, given: Any) -> dict[str, str]:
    """A column's labels, under its codes as text, which is how a saved fit holds them."""
    by_code = mapping(f"labels[{column!r}]", given, _LABELS)
    return {str(plain(code)): str(text) for code, text in by_code.items()}


def _cohort_range(name: str, cohorts: Any) -> tuple[int, int]:
    ends = several(name, cohorts, whole)
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(
            f"{name} is {cohorts!r}. Give the first and the last birth year, as in (1900, 2000)."
        )
    return ends[0], ends[1]


def _prior(name: str, value: Any) -> float:
    if name not in PRIORS:
        raise unknown("prior", name, PRIORS)
    return number(f"The prior {name}", value, 1e-6, 100)


@dataclass(frozen=True, kw_only=True)
class Specification:
    """The options of one fit, each in its plain form, with the defaults filled in."""

    item: str
    yes: tuple[Code, ...] | None = option(None, _codes)
    no: tuple[Code, ...] | None = option(None, _codes)
    ordered: tuple[Code, ...] | None = option(None, _codes)
    categories: tuple[Code, ...] | None = option(None, _codes)
    numeric: bool = option(False, switch)
    trials: str | None = option(None, column_name)
    percent: bool = option(False, switch)
    missing: Mapping[str, tuple[Code, ...]] = option({}, _codes_by_column)
    labels: Mapping[str, Mapping[str, str]] = option({}, mapping, _LABELS, _labels)
    title: str | None = option(None, lambda _, text: str(text))
    where: Mapping[str, tuple[Code, ...]] = option({}, _codes_by_column)
    weight: str | bool | None = option(None, column_name)
    weighting: str = option("wave", one_of, ("wave", "cell"))
    year: str = option("year", column_name)
    age: str | None = option(None, column_name)
    cohort: str | None = option(None, column_name)
    top_code: int | bool | None = option(None, _top_code)
    strata: str | None = option(None, column_name)
    cluster: str | None = option(None, column_name)
    adjust: tuple[str, ...] = option((), several, column_name)
    reference: Mapping[str, Code] = option({}, mapping, "{'mode': 1}", _code)
    proportional: bool = option(False, switch)
    structure: str = option("full", one_of, STRUCTURES)
    cadence: int = option(1, whole, 1)
    cohorts: tuple[int, int] | None = option(None, _cohort_range)
    min_cell: int = option(1, whole, 1)
    priors: Mapping[str, float] = option({}, mapping, "{'sigma_cohort': 0.05}", _prior)
    generations: Mapping[str, spans.Span] = option({}, spans.named_spans)
    age_groups: bool | tuple[spans.Span, ...] = option(False, spans.chosen_ages)
    mix: int | None = option(None, whole, 1900, 2150)
    forecast: int | None = option(None, spans.years_ahead)
    backtest: bool | tuple[int, ...] = option(False, spans.waves_left_out)
    method: str = "exact"
    draws: int = option(DRAWS, whole, 1)
    seed: int = option(0, random_seed)

    @property
    def published(self) -> bool:
        """Whether rows are ready counts or percentages, and not respondents."""
        return bool(self.trials) or self.percent

    @property
    def extra_terms(self) -> tuple[str, ...]:
        """The terms beyond the additive model."""
        return STRUCTURES[self.structure]

    def prior(self, name: str) -> float:
        """A prior's setting on this fit's grid."""
        # Each column of groups has its own scales, with one set of priors.
        name = re.sub(r"^sigma_by_.*_", "sigma_group_", name)
        setting = self.priors.get(name, PRIORS[name])
        # Second differences of the same smooth curve grow as the step to the power 3/2.
        return setting * (self.cadence / 2) ** 1.5 if name == "sigma_period" else setting


def specify(item: str, **options: Any) -> Specification:
    """Check each option, and then that they agree with each other."""
    if not isinstance(missing := options.get("missing"), Mapping | None):
        options["missing"] = {item: missing}
    if (reference := options.get("reference")) is not None:
        options["reference"] = _by_adjusted_column(reference, options.get("adjust"))
    # Even None wins over the preset: cohorts=None keeps every cohort.
    presets = {name: {k: own[k] for k in own.keys() - options} for name, own in PRESETS.items()}
    chosen = checked(Specification, {"item": item} | options, presets)
    check_options(chosen.method, chosen.draws)
    outcomes = [name for name in OUTCOMES if getattr(chosen, name)]
    if len(outcomes) > 1 and outcomes not in (["yes", "no"], ["trials", "percent"]):
        raise InputError(
            f"The outcome is given twice, by {listing(outcomes)}. Use one of yes (with or without "
            "no), ordered, categories, numeric, and trials or percent."
        )
    if options.get("proportional") and (chosen.categories or chosen.numeric):
        raise InputError(
            "proportional is for answers that have an order. List them with ordered=[...] "
            "(--ordered), or leave it out."
        )
    if chosen.strata and not chosen.cluster:
        raise InputError("strata has no effect without cluster. Name that column too.")
    if chosen.published and (chosen.weight or chosen.cluster):
        raise InputError(
            "Ready counts and percentages take no weight or cluster. Give respondents, or leave "
            "those out."
        )
    if len(set(map(name_key, [item, *chosen.adjust]))) <= len(chosen.adjust):
        raise InputError(
            f"adjust is {list(chosen.adjust)}. Name each column once, and not the item itself."
        )
    return chosen


def _by_adjusted_column(reference: Any, adjust: Any) -> dict[str, Any]:
    """References by column, from a mapping, or from one code for each column in turn."""
    columns = () if adjust is None else several("adjust", adjust)
    if not columns and reference != {}:
        raise InputError("reference has no effect without adjust. Name that column too.")
    if isinstance(reference, Mapping):
        return {find_name(k, columns, "adjusted column"): code for k, code in reference.items()}
    if len(codes := several("reference", reference)) != len(columns):
        raise InputError(
            f"reference is {reference!r}, but adjust has {len(columns)} column(s). Give a level "
            "for each, or name the column, as in {'mode': 1} (--reference mode=1)."
        )
    return dict(zip(columns, codes, strict=True))
