"""What poll tables call their columns and their special rows, in several languages.

Every pattern is matched against `groundswell.readers.cells.words`: lower case, with no accents.
"""

import re
from functools import lru_cache

from groundswell.readers.cells import words

_FIELD = (
    r"(field ?(work)?|survey|poll(ing)?|collect(ion)?|interview|period|dates?|datum|fecha|data|de"
    r"|di|of|feld|falt|befragung)"
)
_START = (
    r"start|started|begin|began|from|first( day)?|von|beginn|anfang|debut|inicio|inizio|fran|fra"
    r"|van"
)
_END = (
    r"end|ended|ending|finish(ed)?|to|until|last( day)?|bis|ende|fin|fine|fim|final|till|slutt?"
    r"|eind"
)

DATE_PARTS = {
    "year": "year|yr|jahr|annee|ano|anno|jaar|aar",
    "month": "month|monat|mois|mes|mese|maand|maned|manad",
    "day": "day|tag|jour|dia|giorno|dag",
}

# Each role's patterns, best first.
_ROLES = {
    "pollster": (
        r"pollster( name)?s?",
        r"((polling|poll|survey|research) ?)?(house|firms?|brand|institute?|organi[sz]ation"
        r"|org|taker|agency)( name)?",
        r"((polling|poll|survey|research) )?company( name)?"
        r"|(umfrage|meinungsforschungs|opinions?)institut"
        r"|instituu?t[ot]?|istituto|sondeur|encuestadora|empresa|bureau|peiler|byra|pracownia"
        r"|osrodek",
        r"(pollster|polling (firm|house|organi[sz]ation|company|agency)|firm|institut[eo]?"
        r"|encuestadora|sondeur) "
        r"(?!.*\b(id|rating|grade|score|weight|type|url|effect)\b).*",
        r"poll( source| name)?|source( of poll.*)?|conducted by|survey|quelle|fuente|fonte"
        r"|display name",
    ),
    "start": (rf"({_FIELD} ?)*({_START})( ?{_FIELD})*",),
    "end": (rf"({_FIELD} ?)*({_END})( ?{_FIELD})*",),
    "date": (
        r"field ?(work)?( dates?| period| time)?|dates? (conducted|administered|of (poll(ing)?"
        r"|field ?work|survey))"
        r"|(poll(ing)?|survey|collection|administration) (dates?|period)|(last )?date of polling"
        r"|period[eo]?|date range"
        r"|conducted|(befragungs|erhebungs|umfrage)?zeitraum|feldzeit|faltperiod|veldwerk|terrain"
        r"|trabajo de campo"
        r"|dates? (de|du|d) (realisation|terrain|enquete)|fechas? de (campo|realizacion)",
        r"dates?|datum|dato|fechas?|datas?|day|日付|日期|дата",
        r"(mean|mid|middle|median|parsed) ?(point|date)|mid ?point date|month|week ending|as of",
    ),
    "published": (
        r"(date )?(publ?|published|publication|released?)( ?(date|on))?"
        r"|date of (publication|release)"
        r"|veroffentlich(t|ung)|publicerad|(fecha de )?publicacion|(data (di )?)?pubblicazione",
    ),
    "election_date": (r"election( date| day)?|wahltag|wahltermin|valdag",),
    "year": (DATE_PARTS["year"],),
    "sample_size": (
        r"sample ?size( n)?|(total |unweighted )?sample( n)?"
        r"|(number of |no of |n )?(respondents|interviews)"
        r"|(anzahl )?befragten?|stichprobe(ngro(ss|ß)e)?|teilnehmer|(taille (de l )?)?echantillon"
        r"|(tamano (de (la )?)?)?muestra|campione|amostra|urval|utvalg|steekproef|proba",
        r"n|n obs|size|base|antal",
    ),
    "series": (
        r"series|answer|choice|response",
        r"candidate( name)?",
        r"party( name)?|partei|parti|partido|partito|partij|variable|option|name",
    ),
    "share": (
        r"pct|percent(age)?|(vote )?share( pct)?|value|support|votes?|estimate|result|prozent"
        r"|anteil|wert",
    ),
    "poll_id": (r"poll ?id|survey ?id", "id"),
    "question": (r"question ?(id|iteration|number)",),
    "population": (r"population|pop|sample type|voter type",),
}
_PATTERNS = [
    (role, rank, re.compile(each))
    for role, ranked in _ROLES.items()
    for rank, each in enumerate(ranked)
]

DATE_ROLES = ("start", "end", "date", "published", "election_date")
NAMEABLE_ROLES = ("pollster", "start", "end", "date", "sample_size", "series", "share")

# Columns whose different values mark polls of different things.
SUBJECT = re.compile(r"state|politician|scope|country|geography|office type|seat name|stage")
WHOLE_SAMPLE = re.compile(
    r"all( (adults|voters|respondents|polls))?|total|overall|everyone|(full|whole) sample"
    r"|nation(al|wide)( poll(s|ing))?"
)
# Columns that say how a poll was made or published, not what it is of.
REMARK = re.compile(r"\b(sponsors?|clients?|mode|method\w*|notes?|text|url|link|created|entry)\b")
FROM_SHARES = re.compile(r"\b(lead|leader|margin|spread|net|winner|total|sum|vorsprung|ventaja)\b")
POLLSTER_WORD = re.compile("pollster|polling|firm|institu")
NOT_A_SHARE = re.compile(
    r"(.* )?(ids?|lead|margin|mo ?e|error|weight|grade|rating|pollscore|score|seats?|number|year"
    r"|cycle|"
    r"days|week|month|mode|method(ology)?|wave|notes?|url|net|spread|vorsprung|ventaja)"
    r"|total|sum|turnout|participation|precision|abs|abstention|lead .*|margin .*|unnamed \d+"
    r"|index|row( ?names)?"
)

_SUMMARY = re.compile(
    r"(.* )?(average|avg|poll of polls|durchschnitt|moyenne|promedio)( .*)?|(grand )?totals?|sum"
    r"|summe|mean|gesamt"
)
_ELECTION = re.compile(
    r"elections?|results?|referendum|eleccion(es)?|elezioni|eleic(ao|oes)|wybory|legislatives"
    r"|presidentielle"
    r"|\w*(wahl|verkiezing(en)?|valg(et)?|ergebnis|resultat(s|et)?)"
    r"|(riksdags|eu|europa|kommunal)?val(et)?|resultados?|ge|btw"
)
_ELECTION_QUALIFIER = re.compile(
    r"\d+|actual|final|official|last|previous|the|of|general(es)?|federal(es)?|national|state"
    r"|parliamentary|"
    r"legislative|presidential|politiche|house|vote|voting|uk|gb|us|amtliches|day"
)
_STILL_A_POLL = re.compile(
    r"\b(study|studies|survey|polls?|panel|exit|research|forecast|project|mrp|eve)\b"
)
_OTHER_ELECTION = re.compile(
    r"\b(europ\w*|ep|eu\w*|local|regional\w*|municipal\w*|kommunal\w*|landtags\w*|by election)\b"
)

_POPULATIONS = ("a|all|(all )?adults?", "v|voters?", "rv|registered", "lv|likely")


@lru_cache(maxsize=65_536)
def role_of(name: str) -> tuple[str, int] | None:
    """The role that a column's name suggests, and how strongly: 0 is strongest."""
    if name.strip() == "%":
        return "share", 0
    for key in (words(name), words(re.sub(r"\(.*\)", "", name))):
        for role, rank, pattern in _PATTERNS:
            if len(key) < 60 and pattern.fullmatch(key):
                return role, rank
    return None


def names_a_source(name: str) -> bool:
    """Whether a column, such as Source, could hold pollsters or whoever published the results."""
    return role_of(name) == ("pollster", len(_ROLES["pollster"]) - 1)


def is_summary(label: str) -> bool:
    """Whether a row with this label is a total or an average."""
    return label[:1].isalpha() and _SUMMARY.fullmatch(words(label)) is not None


def election_kind(text: str) -> str | None:
    """``"main"`` or ``"other"`` (local, European) if this stands where a pollster's name would."""
    key = words(re.sub(r"(?<=\D)(?=\d)", " ", text))
    rest = [word for word in key.split() if not _ELECTION.fullmatch(word)]
    if len(rest) == len(key.split()) or _STILL_A_POLL.search(key):
        return None
    dated = re.search(r"\b(19|20)\d\d\b", key)
    if _OTHER_ELECTION.search(key):
        return "other"
    return "main" if dated or all(map(_ELECTION_QUALIFIER.fullmatch, rest)) else None


def population_rank(text: str) -> int:
    """How near a population is to those who vote: 3 for likely voters, 0 for adults, else -1."""
    key = re.sub(" voters?$", "", words(text))
    return next((n for n, each in enumerate(_POPULATIONS) if re.fullmatch(each, key)), -1)
