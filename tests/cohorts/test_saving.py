"""Saved cohort fits open whole."""

import pandas as pd
import pytest

import groundswell as gs


def assert_same(one, other):
    assert str(one) == str(other)
    for (name, table), again in zip(one.tables().items(), other.tables().values(), strict=True):
        pd.testing.assert_frame_equal(table, again, check_exact=True, obj=name)


@pytest.mark.parametrize("which", ["fit", "ordered_fit"])
def test_a_loaded_fit_gives_the_same_tables(request, which, tmp_path):
    fit = request.getfixturevalue(which)
    fit.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert_same(fit, loaded)
    pd.testing.assert_frame_equal(fit.forecast(), loaded.forecast())


def test_groups_are_saved_with_their_failures(survey, quick, tmp_path):
    fits = quick(survey.assign(g=["a/b", "<é>"] * 3299 + ["x", None]), by="g")
    fits.save(tmp_path / "fit.nc")
    assert_same(fits, gs.load(tmp_path / "fit.nc"))


def test_a_loaded_fit_asks_for_its_respondents(survey, quick, tmp_path):
    fit = quick(survey)
    fit.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    with pytest.raises(gs.InputError, match="survey="):
        loaded.bootstrap(3)
    pd.testing.assert_frame_equal(loaded.bootstrap(3, survey=survey), fit.bootstrap(3))


def test_arviz_opens_the_file(fit, tmp_path):
    arviz = pytest.importorskip("arviz")
    fit.save(tmp_path / "fit.nc")
    draws = arviz.from_netcdf(tmp_path / "fit.nc").posterior["sigma_year"]
    assert float(draws.mean()) == pytest.approx(fit.summary()["mean"]["sigma_year"])
