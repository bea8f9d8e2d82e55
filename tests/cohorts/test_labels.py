"""Codes are named by the user, by the file, or by the GSS's codebook where that surely applies."""

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell.cli.main import main
from groundswell.cohorts.columns import Columns
from groundswell.cohorts.relabel import relabelled

QUICK = {"structure": "additive", "method": "laplace", "draws": 100}


@pytest.fixture(scope="module")
def survey():
    survey = gs.simulate_survey(years=[2016, 2024], respondents=400)
    rng = np.random.default_rng(0)
    return survey.assign(
        grass=survey["answer"] + 1,
        sex=rng.choice([1, 2], len(survey), p=[0.4, 0.6]),
        region=rng.choice(np.arange(1, 10), len(survey), p=np.arange(3, 12) / 63),
    )


def labels_of(frame, name):
    return dict(Columns(frame, {}).coded(name).labels)


def test_labels_name_answers_and_groups_and_are_saved(survey, tmp_path):
    labels = {"SEX": {1: "Men", 2.0: "Women"}, "answer": {"1": "Agree", 0: "Disagree"}}
    fits = gs.fit_cohorts(
        survey, "answer", yes="agree", by="sex", labels=labels, title="Tax", **QUICK
    )
    fits.save(tmp_path / "fit.nc")
    for each in (fits, gs.load(tmp_path / "fit.nc")):
        assert dict(each.labels) == {1: "Men", 2: "Women"}
        outcome = each["women"].tally.outcome
        assert (outcome.title, outcome.labels) == ("Tax", ("Disagree", "Agree"))


def test_a_known_item_is_still_known_under_the_users_labels(survey):
    outcome = gs.fit_cohorts(survey, "grass", labels={"grass": {2: "ban"}}, **QUICK).tally.outcome
    assert outcome.labels == ("legal", "ban") and "marijuana" in outcome.question
    assert not outcome.survey


def test_the_flag_takes_text_with_colons_and_equals_signs(survey, tmp_path, capsys):
    survey.to_csv(tmp_path / "survey.csv", index=False)
    command = ["cohorts", str(tmp_path / "survey.csv"), "answer", "--method", "laplace", "--label"]
    assert main([*command, "answer:1=a: b=c"]) == 0 and "a: b=c" in capsys.readouterr().out
    assert main([*command, "answer=yes"]) == 2 and "COLUMN:CODE=TEXT" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"sx": {1: "Men"}}, "sex"),
        ({"answer": {7: "Agree"}}, "never holds '7'"),
        ({"answer": "Agree"}, "Give a dictionary"),
    ],
)
def test_bad_labels_are_named(survey, labels, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit_cohorts(survey, "answer", labels=labels, **QUICK)


def test_only_the_gss_as_norc_codes_it_gets_its_labels(survey):
    gss = survey.assign(wtssps=1.0)
    assert labels_of(gss, "sex") == {1: "male", 2: "female"}
    assert labels_of(gss, "region")[9] == "Pacific"
    for other in (survey, gss.assign(sex=3 - gss["sex"]), gss.assign(sex=gss["sex"] - 1)):
        assert labels_of(other, "sex") == {}


def test_regions_follow_the_release(survey):
    gss = survey.assign(wtssps=1.0)
    four = np.digitize(gss["region"], [1, 3, 5, 8])
    assert labels_of(gss.assign(region=four), "region")[3] == "South"
    assert labels_of(gss.assign(region=four, year=2016), "region") == {}
    with pytest.raises(gs.InputError, match="nine codes before 2024 and four since"):
        labels_of(gss.assign(region=gss["region"].where(gss["year"] < 2024, four)), "region")


def test_every_column_of_the_real_survey_is_recognised(shared):
    gss = pd.read_csv(shared / "data/gss/gss_1972_2024.csv.gz")
    expected = {
        "race": "white",
        "degree": "high school",
        "relig": "Protestant",
        "mode": "in person",
    }
    expected |= {"partyid": "weak Democrat", "polviews": "extremely liberal", "happy": "very happy"}
    assert {name: labels_of(gss, name)[1] for name in expected} == expected


@pytest.mark.parametrize("pool", [True, False])
def test_labels_given_afterwards_make_the_same_names(survey, pool):
    survey = survey.assign(q=survey["answer"] + 2 * (survey.index % 2), form=survey.index % 3)
    options = {"yes": [1, 3], "by": "sex", "adjust": "form", "pool": pool, **QUICK}
    first = {"q": {1: "a (b), 2", 2: "old"}}
    labels = {"q": {2: "new", 3: "c"}, "sex": {1: "Men"}, "form": {0: "short"}}
    later = relabelled(gs.fit_cohorts(survey, "q", labels=first, **options), labels)
    labels["q"][1] = first["q"][1]
    at_once = gs.fit_cohorts(survey, "q", labels=labels, **options)
    assert later.labels == at_once.labels == {1: "Men", 2: "2"}
    assert later["men"].tally.outcome == at_once[1].tally.outcome
    assert later[2].tally.adjustments == at_once[2].tally.adjustments
    with pytest.raises(gs.InputError, match="no column of this fit 'race'"):
        relabelled(later, {"race": {1: "white"}})


@pytest.mark.parametrize("choice", [{"missing": {"relig": [3, 5]}}, {"where": {"relig": [1, 4]}}])
def test_known_labels_survive_a_choice_of_codes_or_rows(gss, choice):
    options = {"structure": "additive", "method": "laplace", "draws": 100}
    fit = gs.fit_cohorts(gss[::20], "relig", yes=[4], **choice, **options)
    assert fit.tally.outcome.labels[1] == "none"
    assert "value_labels" not in gss.attrs
