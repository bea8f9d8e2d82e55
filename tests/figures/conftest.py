import matplotlib
import pytest

import groundswell as gs

matplotlib.use("agg")


@pytest.fixture(scope="session")
def survey():
    survey = gs.simulate_survey(years=range(1990, 2021, 5), respondents=600, categories=3)
    return survey.assign(half=survey.index % 2)


@pytest.fixture(scope="session")
def cohorts(survey):
    return gs.fit_cohorts(survey, "answer", yes=[1, 2], draws=400)


@pytest.fixture(scope="session")
def ordered(survey):
    return gs.fit_cohorts(survey, "answer", ordered=[0, 1, 2], structure="additive", draws=400)


@pytest.fixture(scope="session")
def groups(survey):
    return gs.fit_cohorts(survey, "answer", yes=[2], by="half", structure="additive", draws=400)


@pytest.fixture(scope="session")
def simulated():
    shares = {"Red": 30, "Blue": 30, "Teal": 30}
    elections = ["2020-09-01", "2021-06-01"]
    return gs.simulate_polls(shares, polls=80, pollsters=4, step=0.01, elections=elections)


@pytest.fixture(scope="session")
def polls(simulated):
    series = ["Red", "Blue", "Teal"]
    return gs.fit_polls(simulated.polls, series, results=simulated.results, draws=400)


@pytest.fixture(scope="session")
def backtest(simulated):
    return gs.backtest(simulated.polls, ["Red", "Blue"], simulated.results)
