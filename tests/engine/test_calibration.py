"""A small, seeded run of the calibration study."""

import pytest
from studies.calibration import MODELS, SIGNIFICANCE, corrected, p_values


@pytest.mark.parametrize(
    "name",
    ["additive, sparse", "full", "ordinal, sparse", "classic walk", "classic GP", "default polls"],
)
def test_ranks_are_uniform(name):
    assert corrected(p_values(MODELS[name](), 80, draws=300)) > SIGNIFICANCE


def test_the_study_catches_an_overconfident_posterior():
    assert corrected(p_values(MODELS["additive"](), 80, draws=300, overcount=3)) < SIGNIFICANCE
