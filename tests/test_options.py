"""The checks that every fit's options go through."""

from dataclasses import dataclass

import numpy as np
import pytest

from groundswell import InputError
from groundswell import options as o


@dataclass(frozen=True)
class Example:
    size: int = o.option(1, o.whole, 1, 10)
    step: float | str = o.option("learn", o.number, 0, 5, "learn")
    shape: str = o.option("flat", o.one_of, ("flat", "round"))
    robust: bool = o.option(True, o.switch)
    names: tuple = o.option((), o.several, o.column_name)
    sizes: dict = o.option({}, o.mapping, "{'a': 1}", o.whole)
    seed: int = o.option(0, o.random_seed)


def test_given_options_win_over_the_preset_and_none_is_not_given():
    given = {"preset": "big", "size": np.float64(3), "shape": None, "names": "a", "seed": 2**62 + 1}
    found = o.checked(Example, given, {"big": {"size": 9, "shape": "round"}})
    assert found == Example(size=3, shape="round", names=("a",), seed=2**62 + 1)
    assert type(found.size) is int


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sise": 1}, "Did you mean 'size'"),
        ({"size": 1.5}, "whole number from 1 to 10"),
        ({"step": True}, 'or "learn"'),
        ({"shape": ["flat"]}, "Choose from: flat, round"),
        ({"robust": "no"}, "True or False"),
        ({"names": [["a"]]}, "one column"),
        ({"sizes": 3}, "Give a dictionary"),
        ({"sizes": {"a": -1}}, "a is -1"),
    ],
)
def test_a_bad_option_is_named(given, message):
    with pytest.raises(InputError, match=message):
        o.checked(Example, given)
