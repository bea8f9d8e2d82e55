import pytest

import groundswell as gs

# Names that would be markup, mathtext or a hidden label if they were not kept as text.
PARTIES = ["<b>A&B</b>", '$x$ "q"', "_自由民主党"]
POLLSTER = "</script><script>console.error(1)</script>"


@pytest.fixture(scope="session")
def poll_tables():
    shares = dict(zip(PARTIES, (44, 35, 10), strict=True))
    made = gs.simulate_polls(shares, polls=60, pollsters=3, days=400, elections=["2020-06-01"])
    polls = made.polls.replace({"pollster": {made.polls["pollster"].iloc[0]: POLLSTER}})
    return polls, made.results


@pytest.fixture(scope="session")
def polls(poll_tables):
    return gs.fit_polls(poll_tables[0], PARTIES, results=poll_tables[1], drift=0, draws=400, seed=3)


@pytest.fixture(scope="session")
def poll_page(polls, tmp_path_factory):
    path = tmp_path_factory.mktemp("polls") / "report.html"
    gs.write_report(polls, path)
    return path


@pytest.fixture(scope="session")
def cohorts():
    return gs.fit_cohorts(gs.demo_survey(), "abany", trials="abany_asked", preset="classic")


@pytest.fixture(scope="session")
def cohort_folder(cohorts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    gs.write_results(cohorts, folder, level=0.8, command="groundswell cohorts 'a <b>.csv' abany")
    return folder
