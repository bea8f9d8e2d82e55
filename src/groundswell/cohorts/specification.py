"""What to fit: every option of `fit_cohorts`, checked and frozen."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from groundswell.engine.inference import DRAWS, check_options
from groundswell.errors import InputError, listing, unknown

Code: TypeAlias = int | float | str

STRUCTURES = {
    "full": ("age", "surface"),
    "additive": (),
    "age": ("age",),
    "surface": ("surface",),
}
PRESETS: dict[str, dict[str, Any]] = {
    "classic": {"structure": "additive", "cadence": 2, "cohorts": (1900, 2000), "min_cell": 10},
}
# In logits. A sigma's entry is the mean of its exponential prior; the others are normal sds.
PRIORS = {
    "intercept": 1.0,
    "slope_cohort": 1.0,
    "slope_period": 1.0,
    "shift": 1.0,
    "log_gap": 1.5,
    "sigma_cohort": 0.125,
    "sigma_period": 0.125,
    "sigma_year": 0.2,
    "sigma_age": 0.004,
    "sigma_surface": 0.15,
}


@dataclass(frozen=True, kw_only=True)
class Specification:
    """The options of one fit, as `fit_cohorts` describes them."""

    item: str
    yes: tuple[Code, ...] | None = None
    no: tuple[Code, ...] | None = None
    ordered: tuple[Code, ...] | None = None
    trials: str | None = None
    missing: Mapping[str, tuple[Code, ...]] = field(default_factory=dict)
    weight: str | bool | None = None
    year: str = "year"
    age: str | None = None
    cohort: str | None = None
    strata: str | None = None
    cluster: str | None = None
    adjust: str | None = None
    reference: Code | None = None
    structure: str = "full"
    cadence: int = 1
    cohorts: tuple[int, int] | None = None
    min_cell: int = 1
    priors: Mapping[str, float] = field(default_factory=dict)
    method: str = "exact"
    draws: int = DRAWS
    seed: int = 0

    @property
    def extra_terms(self) -> tuple[str, ...]:
        """The terms beyond the additive model."""
        return STRUCTURES[self.structure]

    def prior(self, name: str) -> float:
        """A prior's setting on this fit's grid."""
        setting = self.priors.get(name, PRIORS[name])
        # Second differences of the same smooth curve grow as the step to the power 3/2.
        return setting * (self.cadence / 2) ** 1.5 if name == "sigma_period" else setting


def specify(item: str, *, preset: str | None = None, **options: Any) -> Specification:
    """A checked specification. Options win over the preset."""
    known = [each.name for each in fields(Specification) if each.name != "item"]
    for name in options.keys() - set(known):
        raise unknown("option", name, [*known, "preset", "by"])
    if preset is not None and preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    given = PRESETS.get(preset or "", {}) | options
    given = {name: value for name, value in given.items() if value is not None}

    for name in given.keys() & {"yes", "no", "ordered"}:
        given[name] = _codes(name, given[name])
    outcomes = [name for name in ("yes", "ordered", "trials") if name in given]
    if len(outcomes) > 1 or ("no" in given and outcomes not in ([], ["yes"])):
        raise InputError(
            f"The outcome is given twice, by {listing(outcomes + ['no'] * ('no' in given))}. "
            "Use one of yes (with or without no), ordered and trials."
        )
    if not isinstance(missing := given.get("missing", {}), Mapping):
        missing = {item: missing}
    given["missing"] = {str(name): _codes("missing", codes) for name, codes in missing.items()}
    if "reference" in given:
        given["reference"] = _codes("reference", given["reference"])[0]
    if isinstance(given.get("seed"), np.random.Generator):
        given["seed"] = given["seed"].integers(2**63)
    for name, least in (("cadence", 1), ("min_cell", 1), ("seed", 0), ("draws", 1)):
        if name in given:
            given[name] = whole(name, given[name], least)
    if "cohorts" in given:
        given["cohorts"] = _cohort_range(given["cohorts"])
    given["priors"] = {name: _prior(name, value) for name, value in given.get("priors", {}).items()}

    specification = Specification(item=item, **given)
    if specification.structure not in STRUCTURES:
        raise unknown("structure", specification.structure, STRUCTURES)
    check_options(specification.method, specification.draws)
    for option, needs in (("reference", "adjust"), ("strata", "cluster")):
        if option in given and needs not in given:
            raise InputError(f"{option} has no effect without {needs}. Name that column too.")
    if "trials" in given and (given.get("weight") or "cluster" in given):
        raise InputError(
            "Ready counts take no weight or cluster. Give respondents, or leave those out."
        )
    return specification


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """An option as a whole number."""
    if not isinstance(value, Real) or value % 1 != 0 or not least <= float(value) <= most:
        allowed = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
        raise InputError(f"{name} is {value!r}. Give a whole number {allowed}.")
    number: Any = value
    return int(number)


def plain(value: Any) -> Code:
    """A code as Python's own int, float or str, so that it prints and saves cleanly."""
    if isinstance(value, Real | np.bool_):
        return int(float(value)) if float(value).is_integer() else float(value)
    return str(value)


def _codes(name: str, codes: Any) -> tuple[Code, ...]:
    several = isinstance(codes, Iterable) and not isinstance(codes, str)
    found = tuple(plain(code) for code in (codes if several else [codes]))
    if not found and name != "missing":
        raise InputError(f"{name} is empty. List at least one code or label.")
    return found


def _cohort_range(cohorts: Any) -> tuple[int, int]:
    ends = [whole("cohorts", end) for end in _codes("cohorts", cohorts)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(
            f"cohorts is {cohorts!r}. Give the first and the last birth year, as in (1900, 2000)."
        )
    return ends[0], ends[1]


def _prior(name: str, value: Any) -> float:
    if name not in PRIORS:
        raise unknown("prior", name, PRIORS)
    if not isinstance(value, Real) or not 1e-6 <= float(value) <= 100:
        raise InputError(f"The prior {name} is {value!r}. Give a number from 0.000001 to 100.")
    return float(value)
