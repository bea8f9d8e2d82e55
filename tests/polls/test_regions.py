"""The regional model, against dense algebra, PyMC, simulated truths and real elections."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import groundswell as gs
from groundswell.cli.main import main
from groundswell.polls.regions.fitting import settle
from groundswell.polls.regions.frame import Frame

PARTIES = ["Red", "Blue", "Green", "Coast"]
MADE = gs.simulate_regions(
    dict(zip(PARTIES, [36, 35, 12, 14], strict=True)), regions=8, polls=150, local={"Coast": 2}
)
POLLS = MADE.polls[MADE.polls["region"] != "Region 8"]
COUNTS = MADE.results.assign(
    **MADE.results[PARTIES].mul(MADE.results["votes"] / 100, axis=0).round()
)
USUAL = {"region": "region", "national": "National", "votes": "votes", "until": MADE.election}


def fitted(polls=POLLS, series=PARTIES, results=MADE.results, **options):
    quick = {"method": "laplace", "draws": 1000}
    return gs.fit_polls(polls, series, results=results, **USUAL | quick | options)


def means(fit, **options):
    return fit.latest(**options).pivot(index="region", columns="series", values="mean")


@pytest.fixture(scope="module")
def fit():
    return fitted(method="exact", draws=2000)


@pytest.fixture(scope="module")
def series(fit):
    return settle(Frame(fit.country), 0).series


def test_the_solver_matches_dense_algebra(series):
    model, solver, noise = series.model, series.solver, series.noise
    design = np.hstack([solver.shared.toarray(), solver.local.toarray()])
    width = solver.local.shape[1] // len(series.weights)
    zero = np.c_[np.zeros((width, solver.shared.shape[1])), np.kron(series.weights, np.eye(width))]
    together = (noise.groups[:, None] == noise.groups) * noise.common[noise.groups]
    typical = np.array([scale.prior.typical for scale in model.scales])
    sets, heights = typical * np.random.default_rng(0).lognormal(0, 0.4, (3, len(typical))), []
    for scales, at in zip(sets, solver.factor(model, sets), strict=True):
        prior = np.diag(model.prior_sd(scales[None])[0] ** 2)
        prior -= prior @ zero.T @ np.linalg.solve(zero @ prior @ zero.T, zero @ prior)
        spread = design @ prior @ design.T + at.noise * (np.diag(noise.variance) + together)
        heights.append(at.log_marginal - multivariate_normal(cov=spread).logpdf(series.values))
        gain = np.linalg.solve(spread, design @ prior).T
        np.testing.assert_allclose(solver.draw(at, 1, None)[:, 0], gain @ series.values, atol=1e-6)
    assert np.ptp(heights) < 1e-6
    covariance, drawn = (
        prior - gain @ design @ prior,
        solver.draw(at, 20_000, np.random.default_rng(1)),
    )
    sd = np.sqrt(covariance.diagonal())
    assert np.abs((np.cov(drawn) - covariance) / np.outer(sd, sd)).max() < 0.05  # 5 standard errors


def test_the_pymc_export_has_the_same_mode():
    pytest.importorskip("pymc")
    small = fitted(series="Red")
    series, exported = settle(Frame(small.country), 0).series, small.to_pymc()
    model, scales = series.model, series.model.solve().mode.scales
    mean = series.solver.draw(next(series.solver.factor(model, scales[None])), 1, None)[:, 0]
    raw, density = (
        mean / model.prior_sd(scales[None])[0],
        exported.compile_logp(mode="FAST_COMPILE"),
    )

    def height(values):
        point = {
            f"{name}_raw": values[rows] for name, rows in model.slices.items() if values[rows].size
        }
        return density(point | {f"{n}_log__": np.log(v) for n, v in model.named(scales).items()})

    for step in np.random.default_rng(0).normal(0, 0.01, (3, len(raw))):
        assert height(raw + step) == pytest.approx(height(raw - step), abs=1e-6)
        assert height(raw + step) < height(raw)


def test_every_region_is_estimated_and_they_add_up_to_the_nation(fit):
    table, truth = fit.latest(), MADE.truth.set_index("region")
    assert list(table) == ["date", "region", "series", "mean", "sd", "lower", "upper"]
    assert set(table["region"]) == {"National", *truth.index}
    assert set(table.loc[table["series"] == "Coast", "region"]) == {
        "National",
        "Region 1",
        "Region 2",
    }
    draws = fit.draws_on(region=fit.regions)
    added = (
        sum(draws[name] * votes for name, votes in truth["votes"].items()) / truth["votes"].sum()
    )
    np.testing.assert_allclose(added, fit.draws_on(), atol=1e-3)
    assert draws.T.groupby("region").sum().max(axis=None) < 100.001
    sd = table.pivot(index="region", columns="series", values="sd")
    assert sd["Red"].idxmax() == "Region 8"
    assert ((means(fit) - truth[PARTIES]) / sd).abs().max(axis=None) < 3
    trend = fit.trend()
    np.testing.assert_allclose(trend.loc[trend["date"] == MADE.election, "mean"], table["mean"])


def test_the_nation_follows_its_polls(fit):
    recent = POLLS[POLLS["region"] == "National"][PARTIES][-20:].mean()
    polled = means(fit, shared_error=False).loc["National"]
    assert (polled - recent).abs().max() < 1
    assert abs(polled["Coast"] - recent["Coast"]) < 0.4


def test_national_polls_alone_move_every_region():
    national = POLLS[POLLS["region"] == "National"]
    before, after = (
        means(fitted(national.assign(Red=national["Red"] - fall), "Red")) for fall in (0, 5)
    )
    assert (before["Red"] - after["Red"]).between(3.5, 5.5).all()


def test_a_region_with_no_polls_follows_those_like_it():
    north = ["Region 5", "Region 6", "Region 7", "Region 8"]
    results = MADE.results.assign(
        area=np.where(MADE.results["region"].isin(north), "north", "south")
    )
    gains = []
    for similar in (None, "area"):
        moved = POLLS.assign(Red=POLLS["Red"] - 8 * POLLS["region"].isin(north))
        both = [
            fitted(each.query("region != 'National'"), "Red", results, similar=similar)
            for each in (POLLS, moved)
        ]
        gains.append((means(both[0]) - means(both[1])).loc["Region 8", "Red"])
    assert gains[1] > gains[0] + 1


def test_house_effects_are_shared_by_the_regions(fit):
    leaning = POLLS.assign(Red=POLLS["Red"] - 4 * (POLLS["pollster"] == "Pollster 1"))
    before, after = (
        each.house_effects().query("series == 'Red'").set_index("pollster")["mean"]
        for each in (fit, fitted(leaning, "Red"))
    )
    change = after - before
    assert change["Pollster 1"] - change.drop("Pollster 1").mean() == pytest.approx(-4, abs=0.8)


def test_a_typing_error_is_resisted_and_a_regional_surge_is_followed():
    usual = means(fitted(series="Red"))["Red"]
    place = POLLS.loc[POLLS["region"] != "National", "region"].mode()[0]
    own = POLLS["region"] == place
    slip = POLLS.assign(Red=POLLS["Red"] + 20 * (POLLS.index == POLLS.index[own][-1]))
    assert abs(means(fitted(slip, "Red")).loc[place, "Red"] - usual[place]) < 0.7
    rise = 15 * (1 - (POLLS["end"].max() - POLLS["end"]).dt.days / 30).clip(0)
    surge = POLLS.assign(Red=POLLS["Red"] + rise * own).query("region != 'National'")
    assert means(fitted(surge, "Red")).loc[place, "Red"] - usual[place] > 10


def test_part_of_the_last_miss_is_expected_again():
    last = MADE.results[MADE.results["date"] == MADE.results["date"].max()]
    final = pd.concat(
        last.assign(
            pollster=f"Pollster {k}", end=last["date"] - pd.Timedelta(days=k), Red=last["Red"] + 5
        )
        for k in range(1, 5)
    )[["pollster", "region", "end", "Red"]]
    informed = fitted(pd.concat([final, POLLS], ignore_index=True), "Red")
    assert (means(fitted(series="Red")) - means(informed))["Red"].between(0.8, 1.6).all()


def test_a_new_party_stands_where_its_support_is():
    results = MADE.results.assign(Coast=np.nan, Green=np.nan)
    found = means(fitted(results=results, undecided="keep"))
    assert found["Green"].notna().all()
    assert set(found["Coast"].dropna().index) == {"National", "Region 1", "Region 2"}
    assert (found - MADE.truth.set_index("region"))["Coast"].abs().max() < 6
    assert means(fitted(series=["Red", "Coast"], stands={"Coast": "all"})).notna().all(axis=None)


def test_two_parties_that_share_the_vote_mirror_each_other():
    draws = fitted(series=["Red", "Blue"], undecided="rescale").draws_on(region="region 3")
    np.testing.assert_allclose(draws.sum(axis=1), 100, atol=1e-3)


def test_a_result_on_the_last_day_pins_every_region():
    pinned = fitted(results=pd.concat([MADE.results, MADE.truth]))
    gaps = means(pinned) - MADE.truth.set_index("region")[PARTIES]
    assert gaps.abs().max(axis=None) < 0.01


def test_regions_that_the_results_lack_become_the_rest_of_the_nation():
    counts = MADE.results[PARTIES].mul(MADE.results["votes"], axis=0).join(MADE.results["votes"])
    nation = counts.groupby(MADE.results["date"]).sum().reset_index().assign(region="National")
    nation[PARTIES] = nation[PARTIES].div(nation["votes"], axis=0)
    results = pd.concat([MADE.results.query("region != 'Region 8'"), nation])
    part, whole = means(fitted(results=results)), means(fitted())
    np.testing.assert_allclose(part.loc["Rest of National"], whole.loc["Region 8"], atol=0.3)


@pytest.mark.parametrize(("total", "national"), [("Total", "National"), ("Utopia", None)])
def test_a_row_of_totals_is_no_region_and_counts_are_shares(total, national):
    totals = COUNTS.groupby("date", as_index=False)[[*PARTIES, "votes"]].sum().assign(region=total)
    polls = POLLS.replace("National", national or total)
    found = fitted(polls, "Red", pd.concat([COUNTS, totals]), national=national)
    assert found.regions == tuple(MADE.seats)
    np.testing.assert_allclose(
        found.latest()["mean"], fitted(series="Red").latest()["mean"], atol=0.01
    )


def test_polls_with_no_column_of_regions_are_national(tmp_path):
    national = POLLS[POLLS["region"] == "National"]
    national.drop(columns="region").to_csv(tmp_path / "polls.csv", index=False)
    read = gs.read_polls(tmp_path / "polls.csv", region="region")
    assert means(fitted(read, "Red")).equals(means(fitted(national, "Red")))


def test_results_may_be_fractions_under_an_index_and_pollsters_unnamed():
    results = MADE.results.assign(**MADE.results[PARTIES] / 100).set_index(["date", "region"])
    found = fitted(POLLS.drop(columns="pollster"), "Red", results)
    np.testing.assert_allclose(means(found), means(fitted(series="Red")), atol=1)
    np.testing.assert_allclose(found.results["Red"], MADE.results["Red"])


def test_a_lead_is_over_the_strongest_rival_there(fit):
    draws = fit.draws_on(region="Region 1")
    chance = (draws.idxmax(axis=1) == "Red").mean()
    assert fit.lead("Red", region="Region 1")["chance"] == chance
    assert (
        fit.leaders().set_index(["region", "series"]).loc[("Region 1", "Red"), "chance"] == chance
    )


def test_the_history_has_each_date_as_it_stood():
    usual = fitted(series="Red")
    stood = usual.history("2028-05-03", region="Region 2").set_index("date")["mean"]
    then = usual.as_of("2028-05-03").latest(region="Region 2")["mean"].item()
    assert stood["2028-05-03"] == pytest.approx(then, abs=0.3)
    assert list(stood.index) == list(pd.date_range("2028-05-03", MADE.election))


def test_seats_by_region_are_those_of_each_region_alone(fit):
    seats = fit.seats(MADE.seats, rule="dhondt", threshold=3, national_threshold=4, exempt="Coast")
    draws = fit.draws_on(region=fit.regions).iloc[7]
    total = sum(
        gs.allocate_seats(draws[name], count, rule="dhondt", threshold=3, total=100.001)
        for name, count in MADE.seats.items()
    )
    assert seats.draws.iloc[7].to_dict() == total.to_dict()
    by_region = seats.regions().groupby("series")["mean"].sum()
    np.testing.assert_allclose(by_region[PARTIES], seats.draws.mean(), rtol=1e-5)
    assert not fit.seats(MADE.seats, rule="dhondt", national_threshold=10).draws["Coast"].any()


def test_winners_tipping_points_and_conditions(fit):
    seats = fit.seats(MADE.seats, rule="winner-takes-all")
    draws, sizes = fit.draws_on(region=fit.regions), pd.Series(MADE.seats)
    leads = pd.DataFrame(
        {n: draws[n]["Red"] - draws[n].drop(columns="Red").max(axis=1) for n in sizes.index}
    )
    assert (seats.draws["Red"] == (leads > 0) @ sizes).all()
    tips = [
        next(sizes.index[order[k]] for k in range(8) if sizes.iloc[order[: k + 1]].sum() > 40)
        for order in np.argsort(-leads.to_numpy()[:300], axis=1)
    ]
    found = seats.tipping_point("Red").set_index("region")["chance"]
    assert (found - pd.Series(tips).value_counts(normalize=True)).abs().max() < 0.08
    close = ((leads > 0).mean() - 0.5).abs().idxmin()
    supposing = seats.given({close: "red"})
    assert supposing.draws["Red"].tolist() == seats.draws["Red"][leads[close] > 0].tolist()
    assert supposing.leaders().query("region == @close and series == 'Red'")["chance"].item() == 1
    assert supposing.draws["Red"].mean() > seats.draws["Red"].mean()


def test_a_forecast_as_it_stood_uses_no_later_poll():
    late = POLLS["end"] > "2028-05-04"
    both = [
        fitted(each, PARTIES[:2]) for each in (POLLS, POLLS.assign(Red=POLLS["Red"] - 6 * late))
    ]
    usual, moved = (
        each.seats("one-each", rule="winner-takes-all")
        .history(since="2028-05-04")
        .query("series == 'Red'")
        for each in both
    )
    assert usual["mean"].iloc[0] == moved["mean"].iloc[0]
    assert usual["mean"].iloc[-1] > moved["mean"].iloc[-1]


def test_a_saved_fit_is_whole(fit, tmp_path):
    seats = fit.seats(MADE.seats, rule="hare", coalitions=["Red", "Green"], fixed={"Isles": 1})
    seats.save(tmp_path / "fit.nc")
    loaded = gs.load(tmp_path / "fit.nc")
    assert loaded.to_dict() == seats.to_dict()
    assert loaded.fit.draws.identical(fit.draws)
    assert repr(loaded.fit) == repr(fit)


def test_the_order_of_rows_and_the_spelling_of_regions_do_not_matter():
    shuffled = POLLS.sample(frac=1, random_state=0)
    shuffled["region"] = (" " + shuffled["region"].str.upper()).replace(" NATIONAL", None)
    shuffled["region"] = shuffled["region"].str.replace("EGION ", "ÉGION-")
    results = MADE.results[::-1].assign(votes=MADE.results["votes"].map("{:,.0f}".format))
    assert fitted(shuffled, "Red", results).latest().equals(fitted(series="Red").latest())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"polls": POLLS.replace("Region 3", "Regoin 3")}, "Did you mean 'Region 3'"),
        ({"polls": POLLS.replace("National", "Utopia"), "national": None}, "national="),
        ({"polls": POLLS.rename(columns={"region": "area"})}, "in the column 'area'"),
        ({"results": COUNTS.assign(**COUNTS[PARTIES] / 1000)}, "thousands marks"),
        (
            {
                "results": pd.concat(
                    [MADE.results, MADE.truth[:2].assign(date=pd.Timestamp("2026"))]
                )
            },
            "by-elections",
        ),
        ({"results": MADE.results.drop(columns="Green")}, "add a blank column"),
        ({"results": None}, "needs results"),
        ({"results": MADE.truth}, "earlier election"),
        ({"results": MADE.results.drop(index=10)}, "Region 3 is polled, but has no result"),
        ({"results": pd.concat([MADE.results, MADE.results[:1].assign(Red=9)])}, "second result"),
        ({"results": MADE.results.assign(votes=0)}, "no positive number"),
        ({"votes": None}, "votes="),
        ({"votes": "vote"}, "Did you mean 'votes'"),
        ({"region": None}, "needs region"),
        (
            {"similar": "flat", "results": MADE.results.assign(flat=1)},
            "same for every",
        ),
        ({"trend": "gp"}, "does not apply"),
        ({"until": "2020-01-01"}, "No poll had ended"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(gs.InputError, match=message):
        fitted(**change)


@pytest.mark.parametrize(
    ("seats", "message"),
    [
        ({"Region 1": 2.5}, "whole number"),
        ({"Region 1": 0}, "whole number"),
        ({"Regin 1": 3}, "Did you mean 'Region 1'"),
        ("urban", "whole number"),
        (80, "each region's seats"),
    ],
)
def test_bad_seats_are_named(fit, seats, message):
    with pytest.raises(gs.InputError, match=message):
        fit.seats(seats, rule="winner-takes-all")


@pytest.mark.parametrize("command", ["polls", "backtest"])
def test_the_commands_report_on_regions_and_seats(command, tmp_path):
    results = MADE.results if command == "polls" else pd.concat([MADE.results, MADE.truth])
    results.assign(seats=results["region"].map(MADE.seats)).to_csv(tmp_path / "r.csv", index=False)
    POLLS.to_csv(tmp_path / "p.csv", index=False)
    flags = (
        f"{command} {tmp_path / 'p.csv'} Red Blue --results {tmp_path / 'r.csv'} --region region"
    )
    flags += " --national National --votes votes --seats seats --rule winner-takes-all"
    flags += f" --method laplace --draws 1000 --out {tmp_path / 'out'}"
    main([*flags.split(), *["--until", MADE.election] * (command == "polls")])
    expected = fitted(series=["Red", "Blue"]).seats(MADE.seats, rule="winner-takes-all").table()
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out/seats.csv")["mean"], expected["mean"], rtol=1e-4
    )
    assert "Seats" in (tmp_path / "out/report.html").read_text("utf-8")


def test_four_presidential_elections(shared):
    folder = shared / "data/elections"
    test = gs.backtest(
        gs.read_polls(folder / "us_states.csv", region="state"),
        ["dem", "rep"],
        gs.read_results(folder / "us_states_results.csv", region="state"),
        region="state",
        national="US",
        votes="total_votes",
        undecided="rescale",
    )
    assert test.summary("date")["rmse"].mean() < 2.46
    assert 0.85 <= test.summary().loc[1, "coverage"] <= 0.95
