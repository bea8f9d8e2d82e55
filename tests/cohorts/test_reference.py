"""The real GSS, against the published counts and independent NUTS posteriors."""

import pandas as pd
import pytest
from studies.published import REFERENCES, ess_overstatement, reference_fit, reference_gaps

import groundswell as gs
from groundswell.cohorts.items import ITEMS


@pytest.mark.parametrize("item", ITEMS)
def test_table_one(shared, gss, item):
    published = pd.read_csv(shared / "reference/downey_tables.csv", index_col=0).loc[item]
    fit = gs.fit_cohorts(gss, item, preset="classic")
    assert ITEMS[item].yes == tuple(map(int, published["yes"].split()))
    assert (fit.observations, len(fit.cells)) == (published["observations"], published["cells"])
    assert fit.cells["respondents"].sum() + sum(fit.dropped.values()) == len(gss)
    assert fit.summary()["ess"].min() >= 1000


@pytest.mark.parametrize("name", REFERENCES)
def test_reference_posteriors(shared, name):
    fit = reference_fit(name)
    cells = pd.read_csv(shared / f"reference/{name}_surface.csv")[fit.cells.columns]
    pd.testing.assert_frame_equal(fit.cells, cells, rtol=1e-4, check_dtype=False)
    means, widths, scales = reference_gaps(name, fit)
    assert means < 0.12
    assert widths < 0.15
    assert scales < 0.15


def test_reported_ess_is_borne_out_on_two_modes(shared):
    assert ess_overstatement([reference_fit("natenvir", seed=seed) for seed in range(30)]) < 2


def test_a_weight_that_stops_early_is_refused(gss):
    with pytest.raises(gs.InputError, match=r"'wtssall'.* 2021, 2022, 2024.*'wtssps'"):
        gs.fit_cohorts(gss, "cappun", weight="wtssall")


def test_the_full_model_predicts_marijuana_better(gss):
    options = {"cohorts": (1900, 2000), "method": "laplace"}
    fits = {
        "full": gs.fit_cohorts(gss, "grass", **options),
        "additive": gs.fit_cohorts(gss, "grass", structure="additive", cadence=2, **options),
    }
    assert gs.compare(fits)["difference"]["additive"] < -40
