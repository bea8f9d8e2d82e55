"""The sentences say what the tables say, and the colours can be told apart."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb

import groundswell as gs
from groundswell.present.cohorts import CohortPlots
from groundswell.present.cohorts.findings import split_in_words
from groundswell.present.figures.colours import assign, for_spans
from groundswell.present.figures.words import PROBABILITY
from groundswell.present.report import cohorts, groups, polls

QUICK = {"method": "laplace", "draws": 200}


@pytest.mark.parametrize(
    ("within", "replacement", "doubt", "expected"),
    [
        (
            -0.30,
            -0.20,
            0.02,
            "About three fifths of the fall came from people changing their minds",
        ),
        (0.05, 0.15, 0.02, "About three quarters of the rise came from new generations"),
        (0.20, 0.005, 0.02, "All or nearly all of the rise came from people changing their minds"),
        (0.08, -0.12, 0.02, "All of the fall came from new generations, while people changing"),
        (0.10, -0.10, 0.02, "Underneath, forces pulled in opposite directions"),
        (0.03, 0.02, 0.04, "How the rise divides between"),
    ],
)
def test_a_split_is_put_in_words(within, replacement, doubt, expected):
    means = {"total": within + replacement, "within_cohorts": within, "replacement": replacement}
    split = pd.Series(means).to_frame("mean")
    split = split.assign(lower=split["mean"] - doubt, upper=split["mean"] + doubt)
    assert split_in_words(split, PROBABILITY).startswith(expected)


@pytest.mark.parametrize(
    ("mix", "expected"),
    [
        (
            0.001,
            "About three fifths of the fall came from people changing their minds, and the rest "
            "from new generations.",
        ),
        (
            0.1,
            "All of the fall came from people changing their minds and new generations, while "
            "the mix pulled",
        ),
    ],
)
def test_a_mix_that_pulls_the_other_way_hides_no_other_cause(mix, expected):
    means = {"total": mix - 0.5, "within_cohorts": -0.3, "replacement": -0.2, "composition": mix}
    split = pd.Series(means).to_frame("mean")
    split = split.assign(lower=split["mean"] - 1e-4, upper=split["mean"] + 1e-4)
    assert split_in_words(split, PROBABILITY, "the mix").startswith(expected)


def test_a_report_says_whom_it_leaves_out():
    survey = gs.simulate_survey(years=[2000, 2004], respondents=300, categories=3)
    survey["sex"] = ["men", "women"] * 300
    options = {"yes": [0], "no": [1], "where": {"sex": "women"}, "structure": "additive"}
    fit = gs.fit_cohorts(survey, "answer", **options, **QUICK)
    page = cohorts.fit_page(fit, fit.tables(), 0.9, {})
    others = len(survey.query("sex == 'women' and answer == 2"))
    assert page.title == "answer, where sex is women"
    assert f"leave out {others} respondents who gave another" in " ".join(page.cautions)


def test_a_gap_has_the_charts_sign_and_bare_codes_are_called_so():
    survey = gs.simulate_survey(years=[2000, 2004, 2008], respondents=300)
    survey["half"] = np.where(survey["answer"] & (survey.index % 3 > 0), 1, 1 + survey.index % 2)
    fits = gs.fit_cohorts(survey, "answer", by="half", structure="additive", **QUICK)
    page = groups.group_page(fits, fits.tables(), 0.9, {})
    ax = page.figures["difference"]()
    gap = 100 * ax.lines[0].get_ydata()[-1]
    assert gap < -20 and f"“half 2” minus “half 1”, was −{-gap:.1f} points" in page.findings[1]
    assert "answer and half are bare codes" in page.remark and "--label answer:1=" in page.remark


def test_four_yearly_surveys_are_drawn_in_their_own_years():
    survey = gs.simulate_survey(years=[2000, 2004, 2008], respondents=200)
    fit = gs.fit_cohorts(survey, "answer", structure="additive", **QUICK)
    plots = CohortPlots(fit, offscreen=True)
    for draw in (plots.trajectories, plots.population_trend):
        assert {x for line in draw().lines for x in line.get_xdata()} == {2000, 2004, 2008}
    edges = plots.heatmap().collections[0].get_coordinates()[0, :, 0]
    assert edges.tolist() == [1998, 2002, 2006, 2010]


def poll_page(results=None, years=1, **options):
    """Red rises past Blue in the last two months, and firm C reads Red four points high."""
    days = pd.date_range(end="2024-06-01", periods=73 * years, freq="5D")
    red = 35 + 10 * np.clip(1 - (days[-1] - days).days / 60, 0, 1)
    firms = np.resize(["A", "B", "C"], len(days))
    table = pd.DataFrame({"pollster": firms, "end": days, "sample_size": 2000, "Blue": 38.0})
    table["Red"] = red + 4 * (firms == "C")
    options.setdefault("until", None if results is None else results["date"].max())
    fit = gs.fit_polls(table, ["Red", "Blue"], results=results, **options, **QUICK)
    return table, polls.fit_page(fit, fit.tables(), 0.9, {})


def test_a_poll_report_says_who_leads_what_moved_and_who_leans():
    text = " ".join(poll_page()[1].findings)
    assert text.startswith("On 1 Jun 2024, Red is")
    assert " ahead. The lead of Red over Blue is +" in text
    assert "90 days, the largest clear move was Red’s rise" in text
    assert "C leans most: it reads Red" in text and "higher than" in text


def test_a_long_history_that_ends_on_a_result_opens_on_its_term_and_gives_the_miss():
    dates = pd.to_datetime(["2021-03-01", "2024-06-02"])
    table, page = poll_page(pd.DataFrame({"date": dates, "Red": [35, 42], "Blue": [38, 39]}), 7)
    miss = table["Red"][-3:].mean() - 42
    assert page.findings[0] == "The election of 2 Jun 2024 gave Red 42.0% and Blue 39.0%."
    assert f"Red {miss:.1f} points too high and Blue 1.0 points too low" in page.findings[1]
    assert "Estimate" not in page.tables[0].columns
    lines = next(iter(page.figures.values()))().lines
    assert len(lines) == 2 and lines[0].get_xdata()[0] == dates[0]


def test_a_forecast_is_called_one_and_its_moves_end_with_the_polls():
    page = poll_page(until="2024-12-01")[1]
    assert "90 days of polling, the largest clear move was Red’s rise" in " ".join(page.findings)
    assert page.cautions[0].startswith("This is a forecast: the last poll ended on 1 Jun 2024, 183")


def test_a_sum_of_parties_is_not_counted_as_a_party():
    results = pd.DataFrame({"date": pd.to_datetime(["2024-06-02"]), "Red": 42, "Blue": 39})
    page = poll_page(results, derived={"Both": {"Red": 1, "Blue": 1}})[1]
    assert page.findings[0].endswith("gave Red 42.0% and Blue 39.0%. That made Both 81.0%.")
    assert "Both" not in " ".join(page.findings[1:])


@pytest.mark.parametrize("others", [["ALP", "LNP"], ["ALP"], []])
def test_a_two_party_series_has_its_own_partys_hue(others):
    def hue(colour):
        return rgb_to_hsv(to_rgb(colour))[0]

    colours, usual = assign([*others, "ALP_2pp", "LNP_2pp"], {}), assign(["ALP", "LNP"], {})
    assert len(set(colours.values())) == len(colours)
    for party in usual:
        assert hue(colours[f"{party}_2pp"]) == pytest.approx(hue(usual[party]), abs=0.02)


def test_neighbouring_decades_differ_even_in_grey():
    greys = [
        np.dot(np.power(to_rgb(c), 2.2), [0.21, 0.72, 0.07]) for c in for_spans(range(188, 201))
    ]
    assert min((max(pair) + 0.05) / (min(pair) + 0.05) for pair in pairwise(greys)) > 1.8
