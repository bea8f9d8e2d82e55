import numpy as np
import pytest

import groundswell as gs


@pytest.fixture(scope="session")
def survey():
    """Three items, two sexes with some blanks, and a region that is too small to fit."""
    frame = gs.simulate_survey(years=range(2000, 2012, 2), respondents=300, weight_spread=0.3)
    rng, rows = np.random.default_rng(1), len(frame)
    return frame.rename(columns={"answer": "trust"}).assign(
        vote=rng.integers(0, 2, rows),
        scale=rng.integers(1, 4, rows),
        sex=np.where(np.arange(rows) < 7, np.nan, rng.integers(1, 3, rows)),
        region=np.where(np.arange(rows) % 400 == 0, "isles", "main"),
    )


@pytest.fixture
def file(survey, tmp_path):
    survey.to_csv(tmp_path / "survey.csv", index=False)
    return tmp_path / "survey.csv"


@pytest.fixture(scope="session")
def quick():
    return {"structure": "additive", "draws": 200}
