"""The default poll model against stored NUTS posteriors, with no need of the real data."""

import pytest
from studies.poll_references import CASES, MEANS, SCALES, WIDTHS, gaps


@pytest.mark.parametrize("name", CASES)
def test_the_default_method_agrees_with_nuts(name):
    means, widths, scales = gaps(name)
    assert means < MEANS
    assert widths < WIDTHS
    assert scales < SCALES


def test_a_wrong_posterior_does_not():
    assert gaps("sparse", robust=False)[0] > 3 * MEANS
