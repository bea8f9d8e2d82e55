"""Every kind of survey model against stored NUTS posteriors, with no need of the real data."""

import pytest
from studies.references import CASES, MEANS, SCALES, WIDTHS, gaps


@pytest.mark.parametrize("name", CASES)
def test_the_default_method_agrees_with_nuts(name):
    means, widths, scales = gaps(name)
    assert means < MEANS
    assert widths < WIDTHS
    assert scales < SCALES
