import pytest

import groundswell as gs


@pytest.fixture(scope="session")
def survey():
    return gs.simulate_survey(
        years=range(1990, 2012, 2), respondents=600, interaction=0.2, weight_spread=0.4, seed=3
    )


@pytest.fixture(scope="session")
def fit(survey):
    return gs.fit_cohorts(survey, "answer", draws=1000)


@pytest.fixture(scope="session")
def ordered_fit():
    survey = gs.simulate_survey(years=range(2000, 2012, 2), respondents=800, categories=4)
    survey["answer"] = survey["answer"].map({0: "never", 1: "rarely", 2: "often", 3: "always"})
    return gs.fit_cohorts(
        survey, "answer", ordered=["never", "rarely", "often", "always"], draws=1000
    )


@pytest.fixture
def quick():
    """A fast fit, for tests of what goes into it."""
    return lambda survey, item="answer", **options: gs.fit_cohorts(
        survey, item, **{"method": "laplace", "structure": "additive", "draws": 200} | options
    )
