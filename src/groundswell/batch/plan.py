"""What a batch is asked to fit: from a list, a mapping or a TOML file."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from groundswell.errors import InputError
from groundswell.names import name_key

Items: TypeAlias = str | Iterable[str] | Mapping[str, Mapping[str, Any]] | None

_READING = ("sheet", "encoding", "decimal")
_OUTCOME = ("yes", "no", "ordered", "categories", "numeric", "trials", "percent")


@dataclass(frozen=True)
class Request:
    """One item, its options for `fit_cohorts`, and the columns that group it."""

    name: str
    item: str
    by: list[str]
    options: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """Options as plain data: shared ones, each item's own, and those for reading the file."""

    shared: dict[str, Any]
    items: dict[str, dict[str, Any]]
    reading: dict[str, Any]

    def request(self, name: str) -> Request:
        """An item's own options over the shared ones."""
        options = _overlay(self.shared, self.items.get(name, {}))
        item, by = str(options.pop("item", name)), _names("by", options.pop("by", []))
        if missing := dict(options.get("missing", {})):
            # Codes given without a column belong to the item: 8 may well be someone's stratum.
            missing[item] = missing.get(item, []) + missing.pop("*", [])
            options["missing"] = missing
        return Request(name, item, by, options)


def make_plan(
    items: Items, options: Mapping[str, Any], path: str | os.PathLike[str] | None = None
) -> Plan:
    """Join the call's items and options to those of a plan file. The call's win."""
    written = {} if path is None else _read_toml(path)
    planned = _by_item(written.pop("items", None))
    chosen = {
        name: _overlay(planned.get(name, {}), own) for name, own in _by_item(items).items()
    } or planned
    if items is not None and not chosen:
        raise InputError("The list of items is empty. Name at least one column of answers.")
    shared = _overlay(_tidy(written), _tidy(options))
    if "item" in shared:
        raise InputError("item names one entry's column. To list what to fit, write items.")
    reading = {name: shared.pop(name) for name in _READING if name in shared}
    return Plan(shared, chosen, reading)


def _read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f'{path} is not a TOML plan: {error}. Write lines such as preset = "classic", in UTF-8.'
        ) from None


def _by_item(items: Items) -> dict[str, dict[str, Any]]:
    if not isinstance(items, Mapping):
        return {name: {} for name in _names("items", [] if items is None else _plain(items))}
    for name, own in items.items():
        if own is not None and not isinstance(own, Mapping):
            raise InputError(
                f"Item {name!r} is given {own!r}. Give a table of options, such as "
                f"{{'yes': [1]}}, or in a plan, lines under [items.{name}]."
            )
    return {str(name): _tidy(own or {}) for name, own in items.items()}


def _names(option: str, names: Any) -> list[str]:
    """Column names, each once whatever its case."""
    distinct: dict[str, str] = {}
    for name in _listed(names):
        if not isinstance(name, str):
            raise InputError(f"{option} holds {name!r}. Give the names of columns.")
        distinct.setdefault(name_key(name), name)
    return list(distinct.values())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _plain(value: Any) -> Any:
    """An option as JSON would hold it, so that it can be part of a cache key."""
    if hasattr(value, "bit_generator"):
        return int(value.integers(2**63))
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(each) for each in value]
    return value


def _tidy(options: Mapping[str, Any]) -> dict[str, Any]:
    tidy = _plain(options)
    if (missing := tidy.pop("missing", None)) is not None:
        by_column = missing if isinstance(missing, dict) else {"*": missing}
        tidy["missing"] = {name: _listed(codes) for name, codes in by_column.items()}
    if not isinstance(tidy.get("priors", {}), dict):
        raise InputError(f"priors is {tidy['priors']!r}. Give names and values, as a table.")
    return dict(tidy)


def _overlay(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Options over others. An outcome replaces the whole outcome; tables are merged."""
    replaced = _OUTCOME if over.keys() & set(_OUTCOME) else ()
    options = {name: value for name, value in under.items() if name not in replaced} | dict(over)
    for name in under.keys() & over.keys() & {"priors", "missing"}:
        options[name] = under[name] | over[name]
    return options
