"""Dates and fieldwork periods as poll tables write them.

A cell is cut into parts, each holding what it says of one date. ``27 Jun – 1 Jul 2025`` has the
parts (27, June, no year) and (1, July, 2025). A part borrows what it lacks from its neighbours.
"""

import calendar
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta

from groundswell.readers import limits
from groundswell.readers.cells import unaccented, unmarked

Span = tuple[date, date]
LEAP_YEAR = 2000

# English, German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages and Polish.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari stycznia styczen tammikuuta",
    "february februar fevrier febrero febbraio fevereiro februari lutego luty helmikuuta",
    "march marz maerz mrz mars marzo marco maart mrt marts marca marzec maaliskuuta",
    "april avril abril aprile kwietnia kwiecien huhtikuuta",
    "may mai mayo maggio maio mei maj maja toukokuuta",
    "june juni juin junio giugno junho czerwca czerwiec kesakuuta",
    "july juli juillet julio luglio julho lipca lipiec heinakuuta",
    "august aout agosto augustus augusti sierpnia sierpien elokuuta",
    "september septembre septiembre settembre setembro wrzesnia wrzesien syyskuuta",
    "october oktober octobre octubre ottobre outubro pazdziernika pazdziernik lokakuuta",
    "november novembre noviembre novembro listopada marraskuuta",
    "december dezember decembre diciembre dicembre dezembro desember grudnia grudzien joulukuuta",
)
_SHORTENED = {
    (name[:length], month)
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_MEANINGS = Counter(name for name, _ in _SHORTENED)
# A shortening that fits two months, like "jui", is none. "Mar" is never Finland's November.
_MONTHS = {name: month for name, month in _SHORTENED if _MEANINGS[name] == 1} | {"mar": 3}
_THIRDS = {
    **dict.fromkeys(["early", "anfang", "debut"], (1, 10)),
    **dict.fromkeys(["mid", "middle", "mitte", "mi"], (11, 20)),
    **dict.fromkeys(["late", "end", "ende", "fin"], (21, 31)),
}
_JOINS = re.compile(r"to|until|through|and|bis|und|au|et|al?|y|e|till?|tot|en|och|og|do")
_FILLERS = re.compile(r"of|the|from|on|del?|dal|du|vom|den|van|r|ca?|circa|pub(lished)?|released")

_WEEKDAY = r"\b((mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?)\b"
_CLOCK = r"(?<=\d)[t ,]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?( ?(z|utc|gmt|[+-]\d\d:?\d\d)$)?"
_NOISE = re.compile(rf"{_WEEKDAY}|{_CLOCK}|(?<=\d)(st|nd|rd|th|er|o|:[ae])\b|\([^\d)]*\)")
# A remark after the year: anything in brackets, or words without a digit.
_REMARK = re.compile(r"(?<=[ /.-]\d{4})( ?\(.*\)|[,;:]? [-–]? ?[a-z]\D*)$")
_ISO = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)", re.ASCII)
_NUMERIC = re.compile(r"(\d\d?)([/.])(\d\d?)\2(\d{4}|\d\d)", re.ASCII)
# Seconds or milliseconds since 1970, as JSON holds dates. Few ids end in so many zeros.
_UNIX = re.compile(r"(\d{7,8}00)(000)?")
# A spreadsheet's count of days, from 1971 on. Lower numbers are more likely mistyped years.
_SERIAL = re.compile(r"((?:2[6-9]|[3-6]\d)\d{3})(\.\d+)?")
_SHORT_YEAR = re.compile(r"(\d\d?( [a-z]+\.?( '?\d\d)?)? ?([-–—]|to) ?)?\d\d? ?[a-z]+\.? ?'?\d\d")
_DAYS_IN_MONTH = re.compile(r"(\d\d?)/(\d\d?) ?[-–] ?(\d\d?)/(\d\d)")
_QUARTER = re.compile(r"(?:(\d{4})\W?[qk]([1-4])|[qk]([1-4])\W?(\d{4}))")
_TOKEN = re.compile(
    r"""(?P<ymd>\d{4}(?P<s1>[-/.])\ ?\d\d?(?P=s1)\ ?\d\d?(?!\d)\.?)
    |(?P<named>\d\d?(?P<s2>[-/])[a-z]{3,}(?P=s2)(\d{4}|\d\d)(?!\d|\ ?[a-z]{3}))
    |(?P<full>\d\d?(?P<s3>[-/.])\ ?\d\d?(?P=s3)\ ?(\d{4}|\d\d)(?![\d/]|\.\d))
    |(?P<ym>^\d{4}[-/.]\d\d?$|^\d\d?[-/.]\d{4}$)
    |(?P<dy>\d\d?/\d{4}(?!\d))
    |(?P<pair>\d\d?[/.]\d\d?(?!\d))
    |(?P<number>\d+)
    |(?P<word>[^\W\d_]+)
    |(?P<join>[-‐‑‒–—―−~&+;/→])
    |(?P<other>[^\s.,'’])""",
    re.VERBOSE | re.ASCII,
)


class MissingYearError(ValueError):
    """The text is a date, but does not say in which year."""


@dataclass
class _Part:
    year: int | None = None
    month: int | None = None
    days: tuple[int, int] | None = None
    closed: bool = False


def _full_year(digits: str) -> int:
    return int(digits) + (0 if len(digits) > 2 else 2000 if int(digits) < 50 else 1900)


def _normal(text: str) -> str:
    text = re.sub(r"\s*[年月년월]\s*", "/", unaccented(unmarked(text)))
    text = _NOISE.sub(" ", re.sub("[日일]", "", _REMARK.sub("", text))).strip()
    if any(word in _MONTHS for word in re.findall("[a-z]+", text)):
        text = re.sub(r"['’](\d\d)\b", lambda year: f" {_full_year(year[1])}", text)
        # Beside a month's name, 3/4 is two days.
        text = re.sub(r"(?<=\d)/(?=\d\d?\b)", "&", text)
    return text


def is_date(text: str) -> bool:
    """Whether text is a date, with or without its year. A share or a sample size is not."""
    if re.fullmatch(r"\d{1,7}([.,]\d+)?|\D*", text.strip()):
        return False
    return bool(guess_span(text, True) or guess_span(text, False))


def guess_span(text: str, day_first: bool) -> Span | None:
    """`parse_span`, in a leap year if the text gives none, and None if it is no date."""
    with suppress(ValueError):
        return parse_span(text, day_first=day_first, year=LEAP_YEAR)
    return None


def depends_on_order(text: str) -> bool:
    """Whether the text gives day and month as numbers, with no year before them."""
    if _ISO.fullmatch(text) or _NUMERIC.fullmatch(text):
        return not _ISO.fullmatch(text)
    text = _normal(text)
    tokens = [] if _SERIAL.fullmatch(text) else list(_TOKEN.finditer(text))
    return any(token["full"] or token["pair"] for token in tokens) and not tokens[0]["ymd"]


def _parts(text: str, day_first: bool) -> list[_Part]:
    parts = [_Part()]

    def put(**fields: object) -> None:
        if parts[-1].closed or any(getattr(parts[-1], name) is not None for name in fields):
            parts.append(_Part())
        vars(parts[-1]).update(fields)

    short_years = _SHORT_YEAR.fullmatch(text) is not None
    tokens = list(_TOKEN.finditer(text))
    for position, token in enumerate(tokens):
        found, kind = token[0], token.lastgroup
        pieces = re.findall(r"\d+|[a-z]+", found)
        if kind == "ymd":
            put(year=int(pieces[0]), month=int(pieces[1]), days=(int(pieces[2]),) * 2)
            day_first = False
        elif kind == "named" and pieces[1] in _MONTHS:
            put(year=_full_year(pieces[2]), month=_MONTHS[pieces[1]], days=(int(pieces[0]),) * 2)
        elif kind in ("full", "pair"):
            day, month = map(int, pieces[:2] if day_first else pieces[1::-1])
            put(month=month, days=(day, day))
            if kind == "full":
                put(year=_full_year(pieces[2]))
        elif kind == "ym":
            put(month=min(map(int, pieces)), year=max(map(int, pieces)))
        elif kind == "dy":
            put(days=(int(pieces[0]),) * 2, year=int(pieces[1]))
        elif kind == "number" and len(found) > 2:
            put(year=int(found))
        elif kind == "number":
            if short_years and tokens[position - 1][0] in _MONTHS and position:
                put(year=_full_year(found))
            else:
                put(days=(int(found),) * 2)
        elif found in _MONTHS:
            put(month=_MONTHS[found])
        elif found in _THIRDS:
            put(days=_THIRDS[found])
        elif kind == "join" or _JOINS.fullmatch(found):
            # The hyphen in "mid-June", "3-Jun" or "Jun-2025" is inside one date.
            part, following = (
                parts[-1],
                tokens[position + 1][0] if position + 1 < len(tokens) else "",
            )
            inside = found in "-/" and (
                (following in _MONTHS and part.month is None)
                or (part.days is None and part.month is not None and following.isdigit())
                or (part.year is None and len(following) == 4 and following.isdigit())
            )
            part.closed = not inside
        elif not _FILLERS.fullmatch(found):
            raise ValueError(text)
    return [part for part in parts if part.year or part.month is not None or part.days]


def _spelt_out(text: str) -> str:
    """The American 9/5-15/08 as two dates, where its end cannot be a month and a day."""
    if found := _DAYS_IN_MONTH.fullmatch(text):
        month, first, last, year = map(int, found.groups())
        padded = found[4][0] == "0" and found[2][0] != "0" and found[1][0] != "0"
        if first <= last and ((last - month) % 12 > 2 or last > 12 or year > 31 or padded):
            return f"{month}/{first}/{found[4]} - {month}/{last}/{found[4]}"
    return text


def _day(year: int, month: int, days: tuple[int, int] | None, side: int) -> date:
    """The first (side 0) or last (side 1) day that a part covers."""
    if not limits.POLL_YEARS[0] <= year <= limits.POLL_YEARS[1]:
        raise ValueError(year)
    days = days or (1, 31)
    longest = calendar.monthrange(year, month)[1] if days[0] != days[1] else days[side]
    return date(year, month, min(days[side], longest))


def parse_span(text: str, *, day_first: bool = True, year: int | None = None) -> Span:
    """The first and last day that a cell names.

    ``year`` is that of the last day, for text that gives none. A range typed backwards is
    returned backwards, unless it only crosses into a new month or year.

    Raises
    ------
    ValueError
        If the text is no date, or its year is out of bounds; `MissingYearError` if it has none.
    """
    if iso := _ISO.fullmatch(text):
        return (_day(int(iso[1]), int(iso[2]), (int(iso[3]),) * 2, 0),) * 2
    if found := _NUMERIC.fullmatch(text):
        day, month = map(int, found.group(1, 3) if day_first else found.group(3, 1))
        return (_day(_full_year(found[4]), month, (day, day), 0),) * 2
    if unix := _UNIX.fullmatch(text):
        return (date(1970, 1, 1) + timedelta(seconds=int(unix[1])),) * 2
    text = _normal(text)
    if serial := _SERIAL.fullmatch(text):
        return (date(1899, 12, 30) + timedelta(days=int(serial[1])),) * 2
    if quarter := _QUARTER.fullmatch(text):
        year, month = int(quarter[1] or quarter[4]), 3 * int(quarter[2] or quarter[3])
        return _day(year, month - 2, None, 0), _day(year, month, None, 1)
    parts = _parts(text if day_first else _spelt_out(text), day_first)
    months = [part.month for part in parts if part.month is not None]
    years = [part.year for part in parts if part.year is not None]
    if not months or (len(parts) > 1 and len({part.days is None for part in parts}) > 1):
        raise ValueError(text)
    if (
        parts[-1].month is None
        and any(part.year for part in parts[:-1])
        and not re.match(r"\d{4}", text)
    ):
        raise ValueError(text)
    if not years and year is None:
        _day(LEAP_YEAR, months[-1], parts[-1].days, 1)
        raise MissingYearError(text)
    return _first_and_last(parts[0], parts[-1], months, years or [year or 0])


def _first_and_last(first: _Part, last: _Part, months: list[int], years: list[int]) -> Span:
    start_month, end_month, start_year, end_year = months[0], months[-1], years[0], years[-1]
    if first.days and last.days and first.days[0] > last.days[1] + 14 and len(months) == 1:
        # "29-2 May" began in April, and "April 29-2" ended in May.
        start_month -= first.month is None
        end_month += last.month is None
        start_year, start_month = (
            (start_year - 1, 12) if start_month == 0 else (start_year, start_month)
        )
        end_year, end_month = (end_year + 1, 1) if end_month == 13 else (end_year, end_month)
    elif start_month - end_month >= 6 and len(years) == 1:
        start_year -= first.year is None
        end_year += first.year is not None
    return _day(start_year, start_month, first.days, 0), _day(end_year, end_month, last.days, 1)
