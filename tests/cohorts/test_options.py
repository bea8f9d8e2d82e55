"""Every option of `fit_cohorts` is typed, checked, documented and has a flag."""

import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

import groundswell as gs
from groundswell.cli.main import main
from groundswell.cohorts.specification import CohortOptions, Specification, specify

REFERENCE = Path(__file__).parents[2] / "docs" / "reference.md"
FLAG_OF = {"priors": "prior", "labels": "label"}


def test_the_options_that_can_be_given_are_those_that_are_checked():
    checked = {each.name for each in fields(Specification)}
    assert set(CohortOptions.__annotations__) - {"preset"} == checked - {"item"}


def test_each_option_is_in_the_signature_the_docstring_the_reference_and_the_flags(capsys):
    parameters = list(inspect.signature(gs.fit_cohorts).parameters)[2:]
    assert set(CohortOptions.__annotations__) < set(parameters)
    with pytest.raises(SystemExit):
        main(["cohorts", "--help"])
    flags = re.findall(r"--([\w-]+)", capsys.readouterr().out)
    headings = re.findall(r"^(\w[\w, ]*)(?: :.*)?$", inspect.getdoc(gs.fit_cohorts), re.MULTILINE)
    for name in parameters:
        assert name in ", ".join(headings).split(", ")
        assert f"`{name}`" in REFERENCE.read_text("utf-8")
        assert FLAG_OF.get(name, name).replace("_", "-") in flags


def test_an_option_beside_the_preset_wins_even_if_it_is_none():
    chosen = specify("q", preset="classic", cohorts=None, cadence=1)
    assert (chosen.cohorts, chosen.cadence, chosen.min_cell) == (None, 1, 10)
