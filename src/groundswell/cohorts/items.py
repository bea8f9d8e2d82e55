"""What groundswell knows of the General Social Survey's questions.

The 15 items are those of Allen Downey's report, and ``yes`` holds the answers that he counts as
conservative. Labels are our own short forms; each pattern recognises NORC's wordings, old and new.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    """A question: its topic, its usual yes, and a label and pattern for codes 1, 2, ..."""

    topic: str
    yes: tuple[int, ...]
    answers: tuple[tuple[str, str], ...]

    @property
    def labels(self) -> dict[int, str]:
        """Each code's label."""
        return {code: label for code, (label, _) in enumerate(self.answers, 1)}

    def codes_of(self, texts: Iterable[str]) -> dict[str, int]:
        """The code of each text that is one of this question's answers."""
        return {
            text: code
            for text in texts
            for code, (_, pattern) in enumerate(self.answers, 1)
            if re.match(pattern, text.strip(), re.IGNORECASE)
        }


_FAVOR = (("favor", "favou?r$"), ("oppose", "oppose$"))
_YES = (("yes", "yes$"), ("no", "no$"))
_SPENDING = (("too little", "too little"), ("about right", "about right"), ("too much", "too much"))
_WRONG = (
    ("always wrong", "always wrong"),
    ("almost always wrong", "almo?st always"),
    ("wrong only sometimes", "(wrong only )?sometimes"),
    ("not wrong at all", "not wrong"),
    ("other", "other$"),
)

ITEMS = {
    "cappun": Item("Death penalty for murder", (1,), _FAVOR),
    "homosex": Item("Sex between two adults of the same sex", (1, 2, 3), _WRONG),
    "racopen": Item(
        "Open housing law",
        (1,),
        (
            ("owner decides", ".*owner (can )?decide|first law"),
            ("cannot discriminate", ".*can(no|')?t (discriminate|refuse)|second law"),
            ("neither", "neither"),
        ),
    ),
    "fepol": Item(
        "Men are better suited to politics", (1,), (("agree", "agree$"), ("disagree", "disagree$"))
    ),
    "abany": Item("Legal abortion for any reason", (2,), _YES),
    "premarsx": Item("Sex before marriage", (1, 2, 3), _WRONG),
    "prayer": Item(
        "The court's ban on required school prayer",
        (2,),
        (("approve", "approve$"), ("disapprove", "disapprove$")),
    ),
    "natfare": Item("Spending on welfare", (3,), _SPENDING),
    "grass": Item(
        "Marijuana legalisation",
        (2,),
        (("legal", "(should be )?legal$"), ("not legal", ".*not (be )?legal$")),
    ),
    "natenvir": Item("Spending on the environment", (2, 3), _SPENDING),
    "divlaw": Item(
        "Getting a divorce",
        (2,),
        (("easier", "easier"), ("more difficult", "more difficult"), ("stay as is", "stay ")),
    ),
    "letdie1": Item("Letting doctors end an incurable patient's life", (2,), _YES),
    "gunlaw": Item("Police permits to buy guns", (2,), _FAVOR),
    "sexeduc": Item("Sex education in public schools", (2,), (*_FAVOR, ("depends", "depends"))),
    "pornlaw": Item(
        "Pornography laws",
        (1,),
        (
            ("illegal to all", "illegal to all|.*whatever the age"),
            ("illegal under 18", ".*under 18"),
            ("legal", "legal$|.*no laws"),
        ),
    ),
}

# Questions in which 8 and 9 are real answers, however few other codes a sample holds.
LONG_SCALES = frozenset({"attend", "childs", "educ", "region", "relig", "relig16"})
