"""From rows to cells, and what must not change the answer."""

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell.cohorts.grid import YearMap


def test_kish_counts_by_hand(quick):
    rows = pd.DataFrame(
        {
            "year": [2000, 2000, 2000, 2002, 2002, 2002, 2002],
            "age": [30, 30, 30, 31, 31, 31, None],
            "answer": [1, 0, 0, 1, None, 0, 1],
            "w": [1, 2, 3, 5, 1, 0, 1],
        }
    )
    fit = quick(rows, weight="w", weighting="cell")
    expected = [[1970, 2000, 3, 36 / 14, 6 / 14], [1971, 2002, 1, 1, 1]]
    np.testing.assert_allclose(fit.cells, expected)
    assert fit.dropped == {"no answer": 1, "no age or birth year": 1, "a weight of zero": 1}


def test_the_two_year_map_is_downeys():
    years = (
        *range(1972, 1979),
        1980,
        *range(1982, 1992),
        1993,
        *range(1994, 2019, 2),
        2021,
        2022,
        2024,
    )
    odd = np.array([1973, 1977, 1989, 1991, 1993, 2021, 2027])
    assert YearMap(2, years)(odd).tolist() == [1974, 1978, 1990, 1992, 1992, 2020, 2028]
    assert YearMap(4, (2001, 2006, 2012))(np.array([2001, 2006, 2011])).tolist() == [
        2000,
        2008,
        2012,
    ]


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_weight_scale_change_nothing(survey, fit, seed):
    factor = 10 ** np.random.default_rng(seed).uniform(-6, 6)
    shuffled = survey.sample(frac=1, random_state=seed).assign(
        weight=lambda t: t["weight"] * factor
    )
    # Named, since at some scales these weights could be body weights.
    again = gs.fit_cohorts(shuffled, "answer", weight="weight", draws=1000)
    pd.testing.assert_frame_equal(again.cells, fit.cells)
    pd.testing.assert_frame_equal(again.surface(), fit.surface(), atol=1e-5)


def test_swapping_yes_and_no_mirrors_the_surface(survey):
    yes, no = (gs.fit_cohorts(survey, "answer", yes=[code]).surface() for code in (1, 0))
    # Two independent runs, each with an ESS over 1,000.
    assert (np.abs(yes["mean"] + no["mean"] - 1) / yes["sd"]).max() < 0.15
    np.testing.assert_allclose(yes["sd"], no["sd"], rtol=0.12)


def test_ready_counts_give_the_same_fit(fit):
    again = gs.fit_cohorts(fit.cells, "successes", trials="trials", draws=1000)
    pd.testing.assert_frame_equal(again.cells, fit.cells)
    pd.testing.assert_frame_equal(again.surface(), fit.surface(), atol=1e-5)


def test_a_well_known_weight_is_used_and_can_be_turned_off(survey, quick):
    assert "'weight' is used" in str(quick(survey))
    plain = quick(survey, weight=False).cells
    np.testing.assert_allclose(plain["trials"], plain["respondents"])


def test_options_win_over_the_preset(survey):
    fit = gs.fit_cohorts(survey, "answer", preset="classic", min_cell=3, cohorts=None, draws=200)
    assert fit.cells["respondents"].min() == 3
    assert list(fit.summary().index) == ["sigma_cohort", "sigma_period", "sigma_year"]
    assert fit.observations == len(survey) > fit.cells["respondents"].sum()


def test_priors_are_adjustable_and_rescaled_to_the_cadence(survey, quick):
    assert quick(survey, priors={"sigma_year": 1e-4}).summary()["mean"]["sigma_year"] < 1e-3
    assert "sigma_period ~ Exponential(mean 0.0442)" in quick(survey).facts()["Priors"]


@pytest.mark.parametrize("yes", [None, [1], "favor", ["FAVOR"]])
@pytest.mark.parametrize("spelling", [{1: 1, 0: 2}, {1: "Favor ", 0: "OPPOSE"}])
def test_known_items_take_codes_or_labels_in_either_kind_of_file(survey, fit, quick, spelling, yes):
    gss_like = survey.assign(CAPPUN=survey["answer"].map(spelling))
    pd.testing.assert_frame_equal(quick(gss_like, "cappun", yes=yes).cells, fit.cells)


def test_a_recoded_item_gets_no_gss_labels(survey, quick):
    assert (
        quick(survey.assign(grass=survey["answer"]), "grass").facts()["Counted"] == "yes: 1; no: 0"
    )


def test_eights_and_nines_on_a_long_scale_and_old_people_are_counted(survey, quick):
    codes = np.resize([1, 2, 3, 4, 6, 8, 9, 11], len(survey))
    ages = np.resize([*range(20, 100)], len(survey))
    assert quick(survey.assign(answer=codes, age=ages), yes=[3]).dropped == {}
    thinned = survey.assign(relig=np.resize([1, 2, 3, 4, 9], len(survey)))
    assert quick(thinned, "relig", yes=[3]).dropped == {}


def test_a_doubtful_code_can_be_declared_either_way(survey, quick):
    rows = survey.assign(answer=np.resize([1, 2, 2, 9], len(survey)))
    assert quick(rows, yes=1, missing=[9]).dropped == {"no answer": len(survey) // 4}
    assert quick(rows, yes=1, no=[2, 9]).dropped == {}
    assert quick(rows, yes=1, no=[2]).dropped == {"an answer that was not listed": len(survey) // 4}


def _set(column, value, rows=slice(5, 5)):
    def change(survey):
        survey = survey.astype({column: object if isinstance(value, str) else float})
        survey.loc[rows, column] = value
        return survey

    return change


def _same(survey):
    return survey


BAD_INPUT = [
    (_same, {"weight": "wieght"}, "no column 'wieght'. Did you mean 'weight'"),
    (_same, {"yes": [3]}, "'answer' never holds 3.*Choose from: 0, 1"),
    (_same, {"yes": [0, 1]}, "one value only"),
    (_same, {"ordered": [0, 1, 2]}, "never holds 2"),
    (_same, {"yes": [1], "ordered": [0, 1]}, "given twice"),
    (_same, {"cohorts": (1800, 1810)}, "no usable rows.*born outside 1800 to 1810"),
    (_same, {"min_cell": 999}, "no usable rows.*Lower min_cell"),
    (_same, {"cadence": 0}, "cadence is 0"),
    (_same, {"cadence": 60}, "shorter cadence"),
    (_same, {"structure": "ful"}, "Did you mean 'full'"),
    (_same, {"wieght": "w"}, "no option 'wieght'"),
    (_same, {"priors": {"sigma_year": -1}}, "sigma_year is -1"),
    (_same, {"trials": "truth"}, "Successes cannot exceed trials"),
    (_set("answer", 1, slice(None)), {}, "one value only, 1"),
    (_set("answer", np.nan, slice(None)), {}, "no usable rows"),
    (_set("answer", 2), {}, "Say which answers"),
    (_set("answer", 9), {"yes": [1]}, r"holds 9 beside.*--missing answer=9"),
    (_set("answer", 99), {"yes": [1]}, "holds 99 beside"),
    (_set("answer", -8), {"yes": [1]}, "holds -8 beside"),
    (_set("answer", "see notes"), {"yes": [1]}, "holds see notes beside"),
    (_set("weight", -2), {}, "'weight' holds -2 in row 5"),
    (_set("weight", np.inf), {}, "'weight' holds inf"),
    (_set("weight", np.nan, slice(0, 599)), {}, "missing or zero for all of 1990"),
    (_set("year", 20024), {}, "'year' holds 20024 in row 5"),
    (_set("year", 1990.5), {}, "holds 1990.5.*whole"),
    (_set("year", 2000, slice(None)), {}, "single survey year.*2000"),
    (_set("age", 250), {}, "'age' holds 250 in row 5"),
    (_set("age", "forty"), {}, "'age' holds 'forty'"),
    (_set("age", 99, slice(0, 30)), {}, "no ages from 90 to 97, yet 31 rows"),
    (lambda survey: survey.assign(born=2005), {"cohort": "born"}, "impossible birth year"),
    (lambda survey: survey.drop(columns="age"), {}, "no column of ages"),
    (lambda survey: survey[:0], {}, "no usable rows"),
]


@pytest.mark.parametrize(("change", "options", "message"), BAD_INPUT)
def test_bad_input_names_its_cause(survey, quick, change, options, message):
    with pytest.raises(gs.InputError, match=message):
        quick(change(survey), **options)


def _coded_survey(codes):
    rows = np.arange(600)
    answers = np.array(codes)[rows // 2 % len(codes)]
    return pd.DataFrame({"year": 2000 + rows % 2 * 4, "age": 20 + rows % 47, "q": answers})


@pytest.mark.parametrize(
    "codes", [[1, 5, 8, 9], [1, 3, 5, 9], [1, 2, 6, 7, 8, 9], [*range(1, 10), 66, 77, 88, 99]]
)
def test_codes_beside_other_surveys_scales_are_asked_about(codes):
    with pytest.raises(gs.InputError, match="beside its scale"):
        gs.fit_cohorts(_coded_survey(codes), "q", yes=[1])


def test_answers_of_yes_and_no_need_no_option():
    fit = gs.fit_cohorts(_coded_survey(["Yes", "No", "No"]), "q", method="laplace")
    assert fit.cells["successes"].sum() == pytest.approx(200)


def test_a_column_that_holds_no_years_is_not_called_missing():
    with pytest.raises(gs.InputError, match="Name another column"):
        gs.fit_cohorts(_coded_survey([1, 2]), "q", yes=[1], year="age")


def test_body_weight_is_no_survey_weight():
    survey = _coded_survey([1, 2]).assign(weight=np.linspace(100, 300, 600))
    survey.attrs["variable_labels"] = {"weight": "r weighs how much"}
    fit = gs.fit_cohorts(survey, "q", yes=[1], method="laplace")
    assert fit.cells["trials"].sum() == pytest.approx(600, abs=1e-6)
