"""The General Social Survey's codes and questions, for files that have lost their labels.

The codes are NORC's, as in the labels of its 2018 Stata file. The wording is our own.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from groundswell.engine.arrays import Floats, Ints
from groundswell.errors import InputError

SURVEY = "The General Social Survey (NORC), of adults in the United States"
# No other survey has weights of these names.
OWN_WEIGHTS = ("wtssps", "wtssnrps", "wtssall", "wtssnr", "wtss")
_FIRST_WITH_FOUR_REGIONS, _FEWEST_TO_TELL = 2024, 30


@dataclass(frozen=True)
class Variable:
    """Labels, parted by bars, for the codes from ``first`` up.

    A user may have merged or reversed the codes. So the column must hold the first ``usual`` of
    them, and more of one code in ``commoner`` than of the other, as the survey does.
    """

    topic: str
    labels: str
    usual: int
    commoner: tuple[int, int]
    first: int = 1

    def labels_for(self, counts: Mapping[object, int], missing: Collection[str]) -> dict[int, str]:
        """Each code's label, or nothing unless the counts of the codes look like the survey's.

        Codes that the user declared ``missing`` may be absent.
        """
        labels = dict(enumerate(self.labels.split("|"), self.first))
        gone = {code for code in labels if str(code) in missing}
        whole = set(list(labels)[: self.usual]) - gone <= counts.keys() <= labels.keys()
        more, fewer = (counts.get(code, 0) for code in self.commoner)
        return labels if whole and (more > fewer or self.commoner[0] in gone) else {}


VARIABLES = {
    "sex": Variable("Sex", "male|female", 2, (2, 1)),
    "race": Variable("Race", "white|Black|other race", 3, (1, 3)),
    "degree": Variable(
        "Highest degree",
        "less than high school|high school|junior college|bachelor's|graduate",
        5,
        (1, 3),
        first=0,
    ),
    "region": Variable(
        "Region",
        "New England|Middle Atlantic|East North Central|West North Central|South Atlantic|"
        "East South Central|West South Central|Mountain|Pacific",
        9,
        (9, 1),
    ),
    "mode": Variable("Mode of interview", "in person|phone|mixed|web", 1, (1, 3)),
    "marital": Variable(
        "Marital status", "married|widowed|divorced|separated|never married", 5, (1, 4)
    ),
    "relig": Variable(
        "Religion",
        "Protestant|Catholic|Jewish|none|other|Buddhist|Hindu|other Eastern|Muslim|"
        "Orthodox Christian|Christian|Native American|interdenominational",
        5,
        (1, 3),
    ),
    "attend": Variable(
        "Going to religious services",
        "never|less than once a year|once or twice a year|several times a year|monthly|"
        "2 or 3 times a month|nearly every week|weekly|several times a week",
        9,
        (0, 8),
        first=0,
    ),
    "polviews": Variable(
        "Liberal or conservative",
        "extremely liberal|liberal|slightly liberal|moderate|slightly conservative|conservative|"
        "extremely conservative",
        7,
        (5, 3),
    ),
    "partyid": Variable(
        "Party identification",
        "strong Democrat|weak Democrat|leans Democrat|independent|leans Republican|"
        "weak Republican|strong Republican|other party",
        7,
        (0, 6),
        first=0,
    ),
    "happy": Variable("Happiness", "very happy|pretty happy|not too happy", 3, (1, 3)),
    "trust": Variable(
        "Trust in other people", "can be trusted|can't be too careful|depends", 3, (1, 3)
    ),
}
VARIABLES["region_7222"] = VARIABLES["region"]
_FOUR_REGIONS = Variable("Region", "Northeast|Midwest|South|West", 4, (3, 2))

# Each follows "People were asked".
QUESTIONS = {
    "cappun": "whether they favor or oppose the death penalty for murder",
    "homosex": "how wrong they think sex between two adults of the same sex is",
    "racopen": "whether they would vote for a law that lets a homeowner choose a buyer by race, or "
    "for one that forbids it",
    "fepol": "whether they agree that most men are emotionally better suited to politics than most "
    "women",
    "abany": "whether a woman should be able to get a legal abortion for any reason",
    "premarsx": "how wrong they think it is for a man and a woman to have sex before marriage",
    "prayer": "whether they approve of the Supreme Court's ruling that public schools may not be "
    "required to read the Lord's Prayer or the Bible",
    "natfare": "whether the country spends too little, enough or too much on welfare",
    "grass": "whether the use of marijuana should be made legal",
    "natenvir": "whether the country spends too little, enough or too much on the environment",
    "divlaw": "whether a divorce should be easier or harder to get than it is now",
    "letdie1": "whether the law should let doctors end an incurable patient's life painlessly, if "
    "the patient and the family ask",
    "gunlaw": "whether they favor a law that requires a police permit before buying a gun",
    "sexeduc": "whether they are for or against sex education in public schools",
    "pornlaw": "whether distributing pornography should be illegal to all, illegal to those under "
    "18, or legal",
    "relig": "which religion they prefer, if any",
    "attend": "how often they go to religious services",
    "polviews": "to place their political views on a scale from extremely liberal to extremely "
    "conservative",
    "partyid": "whether they think of themselves as a Democrat, a Republican or an independent, "
    "and how strongly",
    "happy": "how happy they are these days, all things considered",
    "trust": "whether most people can be trusted",
}


def known_labels(
    name: str, codes: Sequence[object], index: Ints, years: Floats, missing: Collection[str]
) -> dict[int, str]:
    """A GSS column's labels, if it is coded as NORC codes it. ``index`` points into ``codes``."""
    counts = dict(zip(codes, np.bincount(index + 1, minlength=len(codes) + 1)[1:], strict=True))
    labels = VARIABLES[name].labels_for(counts, missing)
    recent = years >= _FIRST_WITH_FOUR_REGIONS
    if name != "region" or not recent.any():
        return labels
    latest = index[recent & (index >= 0)]
    if list(codes) == [*range(1, 10)] and len(latest) >= _FEWEST_TO_TELL and latest.max() < 4:
        raise InputError(
            "Column 'region' has nine codes before 2024 and four since, because NORC recoded it. "
            "In the older rows, recode 1-2 as 1, 3-4 as 2, 5-7 as 3 and 8-9 as 4, or use NORC's "
            "cumulative file."
        )
    return labels or _FOUR_REGIONS.labels_for(counts, missing)
