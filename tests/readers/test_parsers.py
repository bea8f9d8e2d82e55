import math
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundswell.readers.dates import MissingYearError, parse_span
from groundswell.readers.numbers import decimal_mark, parse_number
from groundswell.readers.poll_shares import JUNK, parse_sample_size, parse_share

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
days = st.dates(date(1951, 1, 1), date(2048, 12, 31))
dashes = st.sampled_from(["-", "–", " – ", " - ", "—", " to "])

MONTHS = [
    "January February March April May June July August September October November December",
    "Jan. Feb. Mar. Apr. May Jun. Jul. Aug. Sept. Oct. Nov. Dec.",
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
    "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "gen feb mar apr mag giu lug ago set ott nov dic",
    "jan feb mrt apr mei jun jul aug sep okt nov dec",
    "jan fev mar abr maio jun jul ago set out nov dez",
    "sty lut mar kwi maj cze lip sie wrz paź lis gru",
]
DAY_FIRST = ["%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d.%m.%y", "%d. %m. %Y", "%d/%m/%Y 14:30"]
EITHER = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%Y-%m-%dT23:30:00-05:00",
    "%Y-%m-%d 00:00:00",
    "%Y年%m月%d日",
    "%d-%b-%y",
    "%d%b%Y",
    "%d %b %y",
    "%A, %B %d, %Y",
    "%a %d %B %Y[a]",
]


@seeded
@given(days, st.sampled_from(EITHER), st.booleans())
def test_unambiguous_dates(day, layout, day_first):
    assert parse_span(day.strftime(layout), day_first=day_first) == (day, day)


@seeded
@given(days, st.sampled_from(DAY_FIRST))
def test_numeric_dates_follow_the_order(day, layout):
    swapped = layout.replace("%d", "#").replace("%m", "%d").replace("#", "%m")
    assert parse_span(day.strftime(layout), day_first=True) == (day, day)
    assert parse_span(day.strftime(swapped), day_first=False) == (day, day)


@seeded
@given(days, st.integers(1, 120), dashes, st.sampled_from(MONTHS), st.booleans(), st.booleans())
def test_ranges_in_words(start, length, dash, names, american, both_years):
    end = start + timedelta(length)
    first, last = (names.split()[day.month - 1] for day in (start, end))
    same_month = start.month == end.month
    year = f" {start.year}" if both_years and not same_month else ""
    if american:
        text = (
            f"{first} {start.day}{year}{dash}{'' if same_month else last + ' '}{end.day}, "
            f"{end.year}"
        )
    else:
        text = (
            f"{start.day}{'' if same_month else ' ' + first}{year}{dash}{end.day} {last} {end.year}"
        )
    assert parse_span(text) == (start, end)


@seeded
@given(days, st.integers(1, 60), dashes, st.sampled_from(["%d.%m.", "%d/%m", "%d.%m.%Y"]))
def test_ranges_in_numbers(start, length, dash, layout):
    end = start + timedelta(length)
    text = start.strftime(layout) + dash + end.strftime(f"%d{layout[2]}%m{layout[2]}%Y")
    assert parse_span(text) == (start, end)
    assert parse_span(f"{start}{dash}{end}") == (start, end)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("30 Dec – 2 Jan 2024", "2023-12-30", "2024-01-02"),
        ("30 Dec 2023 – 2 Jan", "2023-12-30", "2024-01-02"),
        ("27 Jun 24 – 1 Jul 24", "2024-06-27", "2024-07-01"),
        ("27 Jun – 12 Jul 24", "2024-06-27", "2024-07-12"),
        ("3-7 Jan 2024", "2024-01-03", "2024-01-07"),
        ("29–2 Jan 2024", "2023-12-29", "2024-01-02"),
        ("8–9, 15–16 Aug 2020", "2020-08-08", "2020-08-16"),
        ("24–25, 31 Jul–1 Aug 2021", "2021-07-24", "2021-08-01"),
        ("27–28 Nov, 4–5 Dec 2021", "2021-11-27", "2021-12-05"),
        ("1st-3rd March 2021", "2021-03-01", "2021-03-03"),
        ("du 1er au 3 avril 2022", "2022-04-01", "2022-04-03"),
        ("3 de marzo de 2021", "2021-03-03", "2021-03-03"),
        ("01.–05.03.2024", "2024-03-01", "2024-03-05"),
        ("Late June 2025", "2025-06-21", "2025-06-30"),
        ("mid-Feb 2024", "2024-02-11", "2024-02-20"),
        ("Feb 2024", "2024-02-01", "2024-02-29"),
        ("Nov–Jan 2024", "2023-11-01", "2024-01-31"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("1984-maj", "1984-05-01", "1984-05-31"),
        ("Q2 2020", "2020-04-01", "2020-06-30"),
        ("45292", "2024-01-01", "2024-01-01"),
        ("15–12 May 2024", "2024-05-15", "2024-05-12"),
        ("5 May – 1 Apr 2024", "2024-05-05", "2024-04-01"),
    ],
)
def test_ranges_as_found(text, start, end):
    assert tuple(map(str, parse_span(text))) == (start, end)


@pytest.mark.parametrize(
    "text",
    [
        "3 Jan 20024",
        "20024-01-03",
        "0202-01-03",
        "31 Feb 2024",
        "2024",
        "3 jui 2024",
        "soon",
        "3 Jan 202",
        "20024",
        "3 4 Jan 2024 7",
    ],
)
def test_what_is_no_date(text):
    with pytest.raises(ValueError):
        parse_span(text)


def test_a_missing_year_is_told_apart():
    with pytest.raises(MissingYearError):
        parse_span("30 Dec – 2 Jan")
    assert parse_span("30 Dec – 2 Jan", year=2024) == (date(2023, 12, 30), date(2024, 1, 2))


@seeded
@given(st.text("0123456789 -–/.,Janmr%<()[]e", max_size=24), st.booleans())
def test_any_text_is_read_within_bounds_or_refused(text, day_first):
    assert not math.isinf(parse_share(text)[0])
    assert not math.isinf((parse_sample_size(text) or [0])[0])
    try:
        span = parse_span(text, day_first=day_first)
    except ValueError:
        return
    assert all(1900 <= day.year <= 2100 for day in span)


@seeded
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.integers(0, 4),
)
def test_grouped_numbers(digits, marks, places):
    plain = f"{digits / 10**places:,.{places}f}"
    text = plain.translate({ord(","): marks[0], ord("."): marks[1]})
    assert parse_number(text, decimal=marks[1]) == float(plain.replace(",", ""))
    assert decimal_mark([text]) in (None, marks[1])


@seeded
@given(
    st.integers(0, 1000),
    st.sampled_from(".,"),
    st.sampled_from(["", "%", " %", "%[a]", "*", " (+2)", "%\n120"]),
)
def test_shares(tenths, mark, tail):
    assert parse_share(f"{tenths // 10}{mark}{tenths % 10}{tail}")[0] == tenths / 10


@seeded
@given(
    st.integers(50, 10**7),
    st.sampled_from([",", ".", " ", "\xa0", ""]),
    st.sampled_from(["{}", "~{}", "{}[3]", "{} (LV)", "n={}", "{} (1/3)"]),
)
def test_sample_sizes(size, mark, layout):
    assert parse_sample_size(layout.format(f"{size:,}".replace(",", mark)))[0] == size


@pytest.mark.parametrize(
    "text", ["30–32", "1 234", "3 5", "35..5", "inf", "4 May", "2016-07-04", "3a"]
)
def test_what_is_no_share(text):
    assert parse_share(text)[1] == JUNK
