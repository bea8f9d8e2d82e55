"""Poll tables whose names are unknown, or whose rows are about different things."""

import json

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell import InputError, read_polls, read_results

rng = np.random.default_rng(0)
ENDS = pd.date_range("2023-01-05", periods=24, freq="6D")
POLLS = pd.DataFrame(
    {
        "pollster": ["Acme", "Bolt", "Crow"] * 8,
        "start": ENDS - pd.Timedelta(days=2),
        "end": ENDS,
        "sample_size": rng.integers(800, 1500, 24),
        "Red": rng.integers(36, 41, 24),
        "Blue": rng.integers(31, 36, 24),
        "Green": rng.integers(18, 23, 24),
    }
)
PARTIES = ["Red", "Blue", "Green"]
FINNISH = ["Tutkija", "Alku", "Loppu", "Otos", *PARTIES]


@pytest.fixture
def read(tmp_path):
    def save_and_read(*frames, **options):
        pd.concat(frames).to_csv(tmp_path / "polls.csv", index=False)
        return read_polls(tmp_path / "polls.csv", **options)

    return save_and_read


def assert_polls(found, expected=POLLS):
    found = found.sort_values("end")[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def long(frame):
    rows = frame.melt([name for name in frame if name not in PARTIES], None, "Puolue", "Kannatus")
    return rows.dropna(subset="Kannatus")


def shifted(frame=POLLS, **points):
    return frame.assign(**{name: frame[name] + change for name, change in points.items()})


def test_columns_are_found_by_their_cells(read):
    found = read(POLLS.set_axis(FINNISH, axis=1))
    assert_polls(found)
    assert "'Otos' is read as sample_size" in " ".join(found.attrs["notes"])


@pytest.mark.parametrize("order", ["Puolue", "Loppu"])
def test_a_long_table_is_known_by_its_shape(read, order):
    rows = long(POLLS.set_axis(FINNISH, axis=1)).sort_values(order, kind="stable")
    extras = {"Ala": rows["Kannatus"] - 2.5, "Koodi": rows["Puolue"].str[0], "Rivi": range(72)}
    found = read(rows.assign(**extras))
    assert_polls(found)
    assert sorted(found.attrs["series"]) == sorted(PARTIES)


def test_dates_in_several_columns(read):
    parts = {
        f"{side}_{part}": getattr(POLLS[side].dt, part)
        for side in ("start", "end")
        for part in ("year", "month", "day")
    }
    assert_polls(read(POLLS.drop(columns=["start", "end"]).assign(**parts)))


def test_ids_and_years_are_not_sample_sizes(read):
    polls = POLLS.drop(columns="sample_size").assign(Nr=range(301, 325), Vuosi=2023)
    assert read(polls)["sample_size"].isna().all()


@pytest.mark.parametrize("shape", [lambda frame: frame, long])
@pytest.mark.parametrize(
    ("other", "values"),
    [
        (shifted(Red=5, Blue=-5), ("Sejm", "Senat")),
        (shifted(Red=12, Blue=15, Green=np.nan), (1, 2)),
        # Other days, so no firm gives both.
        (shifted(Red=-15, Green=15, end=pd.Timedelta(days=1))[:6], ("GB", "Wales")),
    ],
)
def test_a_column_of_any_name_can_be_a_subject(read, shape, other, values):
    frames = shape(POLLS.assign(Tapa=values[0])), shape(other.assign(Tapa=values[1]))
    with pytest.raises(InputError, match=f"--where Tapa={values[0]}"):
        read(*frames)
    assert_polls(read(*frames, where={"tapa": values[0]}))
    assert len(read(*frames, where={"tapa": "*"})) == len(POLLS) + len(other)


def test_a_sponsor_is_no_subject(read):
    twins = shifted(Red=3, Blue=-2, sample_size=50).assign(Sponsor="Post")
    assert len(read(POLLS.assign(Sponsor="Mail"), twins)) == 48


@pytest.mark.parametrize("whole", ["All", "Kaikki"])
def test_the_whole_sample_is_taken_where_it_is_plain(read, whole):
    half = POLLS.assign(sample_size=POLLS["sample_size"] // 2)
    found = read(
        shifted(half, Red=8, Blue=-8).assign(Ryhma="Naiset"),
        shifted(half, Red=-8, Blue=8).assign(Ryhma="Miehet"),
        POLLS.assign(Ryhma=whole),
    )
    assert_polls(found)
    assert found.attrs["skipped"] == {"another Ryhma": 48}


def test_events_do_not_cut_a_table_into_sections(read):
    event = pd.DataFrame({"pollster": ["Red has a new leader"]})
    assert len(read(POLLS[:12], event, shifted(Red=12, Blue=-12)[12:])) == 24


def test_match_ups_without_question_numbers(read):
    rivals = (
        POLLS.assign(Green=np.nan, Red=46, Blue=44),
        POLLS.assign(Red=np.nan, Green=39, Blue=52),
    )
    rows = pd.concat([long(rivals[1]), long(rivals[0][::2])]).sort_values("end", kind="stable")
    found = read(rows, series=["Red", "Blue"])
    assert found[["Red", "Blue"]].to_numpy().tolist() == [[46, 44]] * 12
    assert found.attrs["skipped"] == {"another match-up": 24}
    with pytest.raises(InputError, match=r"series=\['Red', 'Blue'\]"):
        gs.fit_polls(read(rows), ["Red", "Blue"])


def test_a_poll_that_lacks_a_party_is_no_other_match_up(read):
    polls = POLLS.assign(Green=POLLS["Green"].where(POLLS.index > 5))
    assert_polls(read(polls, series=PARTIES), polls)


def test_one_column_of_fractions_is_asked_about(read):
    polls = POLLS.assign(Red=POLLS["Red"] / 100)
    with pytest.raises(InputError, match=r"column 'Red'.*--unit"):
        read(polls)
    with pytest.raises(InputError, match="fractions or percentages"):
        gs.fit_polls(polls, PARTIES)
    assert_polls(read(polls, unit="fraction"))


def test_every_question_comes_at_once(write):
    rows = [f"Acme,0{day}/02,{state},0.5,0.3" for day in (3, 4) for state in ("--", "Ohio")]
    path = write("\n".join(["pollster,date,state,A,B", *rows]))
    with pytest.raises(InputError) as refusal:
        read_polls(path)
    for flag in ("--where state=--", "--day-first", "--poll-year", "--unit"):
        assert flag in str(refusal.value)
    found = read_polls(path, where={"state": "--"}, day_first=True, year=2024, unit="fraction")
    assert found["A"].tolist() == [50, 50]


def test_regions_are_kept_for_a_fit_by_region(write):
    path = write("date,state,votes,A\n2020-11-03,Ohio,5900000,45\n2020-11-03,,158000000,51\n")
    results = read_results(path, region="State").fillna("")
    assert results.iloc[:, 1:].to_numpy().tolist() == [
        [45, "Ohio", "5900000"],
        [51, "", "158000000"],
    ]


def test_other_formats(tmp_path):
    records = POLLS.astype({"start": str, "end": str}).to_dict("records")
    (tmp_path / "a.json").write_text(json.dumps({"polls": records}))
    (tmp_path / "b.jsonl").write_text("\n".join(map(json.dumps, records)))
    POLLS.to_feather(tmp_path / "c.feather")
    for name in ("a.json", "b.jsonl", "c.feather"):
        assert_polls(read_polls(tmp_path / name))


@pytest.mark.parametrize("reader", [read_polls, gs.read_survey])
@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("a.json", '[{"id": 1, "rounds": [{"A": 40}]}]', "json_normalize"),
        ("a.h5", "HDF", "read_hdf"),
        ("usa_00001.dat", "2020202001000000012020010000060000" * 3, "ipumspy"),
        ("a.csv", "A title\n" * 150 + "year,age,date,A\n1990,30,2020-01-01,40\n", "limit of 100"),
    ],
)
def test_refusals_name_the_way_out(write, reader, name, text, remedy):
    with pytest.raises(InputError, match=remedy):
        reader(write(text, name))


def test_sample_sizes_with_a_thousands_mark_are_no_shares(read):
    polls = POLLS.assign(sample_size=POLLS["sample_size"] + 1000)
    written = polls.assign(sample_size=polls["sample_size"].map("{:,}".format))
    assert_polls(read(written.set_axis(FINNISH, axis=1)), polls)
    precise = shifted(Red=0.123, Blue=0.456, Green=0.789).round(dict.fromkeys(PARTIES, 3))
    assert_polls(read(precise), precise)


def test_a_data_frame_is_not_pooled_either():
    rounds = pd.concat([POLLS.assign(Round="1st"), shifted(Red=14, Blue=9).assign(Round="2nd")])
    with pytest.raises(InputError, match="differ with column 'Round'"):
        gs.fit_polls(rounds, ["Red", "Blue"])


def test_rounds_are_not_taken_for_pollsters(read):
    first = POLLS.drop(columns="pollster").assign(Kierros="Eka")
    frames = first, shifted(first, Red=17, Blue=12, Green=np.nan).assign(Kierros="Toka")
    with pytest.raises(InputError, match="--where Kierros=Eka"):
        read(*frames)
    assert read(*frames, where={"Kierros": "Eka"})["Red"].tolist() == POLLS["Red"].tolist()


def test_days_beside_columns_of_months_and_years(write):
    polls = read_polls(
        write("Year,Month,Fieldwork,Firm,A\n2023,Jan,3-5,X,40\n2023,Feb,28-2,X,41\n")
    )
    assert polls["start"].astype(str).tolist() == ["2023-01-03", "2023-01-28"]


def test_two_questions_of_one_poll_are_both_kept(read):
    approval = POLLS.drop(columns=PARTIES).assign(Approve=45, Disapprove=48)
    assert read(POLLS, approval)[["Red", "Approve"]].count().tolist() == [24, 24]


def test_series_are_found_under_either_of_their_names(read):
    rows = long(POLLS)
    found = read(rows.assign(Leader="Ms " + rows["Puolue"]), series="ms red")
    assert found["Ms Red"].tolist() == POLLS["Red"].tolist()


def test_regions_polled_on_other_days(read):
    local = shifted(Red=-6, Green=6, end=pd.Timedelta(days=1))[::2]
    with pytest.raises(InputError, match="--where Parliament_ID=BT"):
        read(POLLS.assign(Parliament_ID="BT"), local.assign(Parliament_ID="BE"))
    for name in ("Alue", "Scope"):
        assert_polls(read(POLLS.assign(**{name: "National"}), local.assign(**{name: "North"})))


def test_a_lasting_change_is_no_subject(read):
    later = shifted(Red=5, Blue=-5)[12:]
    assert len(read(POLLS[:12].assign(Leader="Ann"), later.assign(Leader="Bob"))) == 24


@pytest.mark.parametrize("first", [1, 101])
def test_places_may_be_numbered(read, first):
    places = [shifted(Red=k - 7, Blue=7 - k).assign(Kreis=first + k) for k in range(15)]
    with pytest.raises(InputError, match=f"--where Kreis={first}"):
        read(*places)


def test_a_run_off_after_the_first_round(read):
    first = POLLS.assign(Gold=6)[:18]
    second = shifted(Red=14, Blue=15).drop(columns="Green")[18:]
    with pytest.raises(InputError, match="--where tour=1"):
        read(first.assign(tour=1), second.assign(tour=2))
    assert len(read(first, pd.DataFrame({"pollster": ["Second round"]}), second)) == 18


def test_adults_are_the_whole_of_partisans(read):
    part = shifted(Red=30, Blue=-25).assign(population="Republicans")
    assert_polls(read(part, POLLS.assign(population="Adults")))


def test_match_ups_that_no_poll_asks_together(read):
    about = POLLS.drop(columns=PARTIES)
    frames = about[::2].assign(Cy=38, Bob=52), about[1::2].assign(Ann=46, Bob=44)
    assert read(*frames, series=["Ann", "Bob"])["Bob"].tolist() == [44] * 12


@pytest.mark.parametrize("names", [["b", "c", "a"], ["b", "end", "a"]])
def test_unknown_dates_are_ordered_by_their_values(read, names):
    dates = dict(zip(names, [POLLS["start"], ENDS, ENDS + pd.Timedelta(days=4)], strict=True))
    assert_polls(read(POLLS.drop(columns=["start", "end"]).assign(**dict(sorted(dates.items())))))


def test_a_column_of_periods_is_the_fieldwork(read):
    periods = POLLS["start"].dt.strftime("%d.%m.–") + POLLS["end"].dt.strftime("%d.%m.%Y")
    polls = POLLS.drop(columns=["start", "end"])
    assert_polls(read(polls.assign(Date=ENDS + pd.Timedelta(days=4), Keruu=periods)))


def test_parts_of_a_date_under_unknown_names(read):
    polls = POLLS.drop(columns=["start", "end"]).rename(columns={"pollster": "Tutkija"})
    found = read(polls.assign(Paiva=ENDS.day, Kuukausi=ENDS.month, Vuosi=ENDS.year))
    assert_polls(found, POLLS.assign(start=ENDS))
    assert found.attrs["series"] == PARTIES


def test_first_and_last_days_share_a_month(write):
    polls = read_polls(write("Firm,Year,Month,Start day,End day,A\nX,2023,1,13,15,40\n"))
    assert (polls["start"].dt.day.item(), polls["end"].dt.day.item()) == (13, 15)


def test_fractions_to_three_places_are_no_sample_sizes(read):
    precise = shifted(Red=0.1, Blue=0.3, Green=0.7)
    fractions = precise.assign(**(precise[PARTIES] / 100).round(3))
    assert_polls(read(fractions), precise)
    assert_polls(read(long(fractions)), precise)


def test_a_long_table_may_name_each_poll_once(read):
    rows = long(POLLS).sort_values("end", kind="stable").astype(str)
    rows.loc[rows["Puolue"] != "Red", ["pollster", "start", "end", "sample_size"]] = ""
    assert_polls(read(rows))


@pytest.mark.parametrize("orient", ["records", "split", "index", "columns", "table"])
def test_every_json_layout_of_pandas(tmp_path, orient):
    milliseconds = POLLS[["start", "end"]].astype("datetime64[ms]").astype("int64")
    POLLS.assign(**milliseconds).to_json(tmp_path / "polls.json", orient=orient)
    assert_polls(read_polls(tmp_path / "polls.json"))
