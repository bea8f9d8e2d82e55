"""Checking options, for every kind of fit.

A check takes an option's name and the value given, and returns that value in its one plain form,
or raises `InputError`. A frozen dataclass declares each option with `option`, and `checked` fills
it in. Nothing here loads NumPy.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field, fields
from numbers import Real
from typing import Any, TypeVar

from groundswell.errors import InputError, unknown

Options = TypeVar("Options")


def option(default: Any, check: Callable[..., Any], *limits: Any) -> Any:
    """A dataclass field whose given values pass through ``check(name, value, *limits)``."""
    metadata = {"check": lambda name, value: check(name, value, *limits)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def checked(
    kind: type[Options],
    given: Mapping[str, Any],
    presets: Mapping[str, Mapping[str, Any]] | None = None,
) -> Options:
    """The dataclass ``kind``, from the options given, or else the ``preset``'s, or the defaults.

    None means that an option was not given.
    """
    checks = {each.name: each.metadata.get("check") for each in fields(kind)}  # type: ignore[arg-type]
    known = [*checks, *(["preset"] if presets else [])]
    for name in given.keys() - set(known):
        raise unknown("option", name, known)
    chosen = {name: value for name, value in given.items() if value is not None}
    if presets and "preset" in chosen:
        chosen = {**presets[one_of("preset", chosen["preset"], presets)], **chosen}
    return kind(
        **{
            name: check(name, chosen[name]) if check else chosen[name]
            for name, check in checks.items()
            if name in chosen
        }
    )


def name_options(function: Callable[..., Any], typed: type, defaults: type = object) -> None:
    """Show ``**options: Unpack[typed]`` by name to ``help`` and notebooks, which read no types."""
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    options = [
        inspect.Parameter(name, keyword, default=getattr(defaults, name, None), annotation=kind)
        for name, kind in typed.__annotations__.items()
    ]
    named = [*list(signature.parameters.values())[:-1], *options]
    vars(function)["__signature__"] = signature.replace(parameters=named)


def whole(name: str, value: Any, least: int = 0, most: float = math.inf) -> int:
    """A whole number."""
    if not isinstance(value, Real) or value % 1 != 0 or not least <= float(value) <= most:
        allowed = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
        raise InputError(f"{name} is {value!r}. Give a whole number {allowed}.")
    return int(value)  # type: ignore[call-overload]


def number(name: str, value: Any, least: float, most: float, word: str | None = None) -> Any:
    """A float, or else ``word`` if there is one."""
    if isinstance(value, str) and value == word:
        return word
    if not isinstance(value, Real) or value is True or not least <= float(value) <= most:
        other = f', or "{word}"' if word else ""
        raise InputError(f"{name} is {value!r}. Give a number from {least:g} to {most:g}{other}.")
    return float(value)


def switch(name: str, value: Any) -> bool:
    """True or False."""
    if isinstance(value, Iterable) or value not in (True, False):
        raise InputError(f"{name} is {value!r}. Give True or False.")
    return bool(value)


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def column_name(name: str, value: Any) -> Any:
    """The name of one column."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise InputError(f"{name} is a {type(value).__name__}. Give the name of one column.")
    return value


def several(name: str, value: Any, check: Callable[..., Any] | None = None) -> tuple[Any, ...]:
    """One value or several, as a tuple, each through ``check``."""
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(check(name, each) if check else each for each in values)


def mapping(
    name: str, value: Any, example: str, check: Callable[..., Any] | None = None
) -> dict[Any, Any]:
    """A dictionary, each of whose values goes through ``check(key, value)``."""
    if not isinstance(value, Mapping):
        raise InputError(f"{name} is {value!r}. Give a dictionary, such as {example}.")
    return {key: check(key, each) if check else each for key, each in value.items()}


def random_seed(name: str, value: Any) -> int:
    """A seed that can be saved. One is drawn from a NumPy generator."""
    return whole(name, value.integers(2**63) if hasattr(value, "bit_generator") else value)
