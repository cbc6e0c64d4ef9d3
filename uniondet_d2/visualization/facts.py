"""Choosing and wording what a picture or a printout shows of one photo's interactions.

The rows of a detections file repeat each other: "hit" as the person's own action adds nothing to "hit ball". A fact
is what is left of them, one statement about one person, in the words that a reader sees.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..structures import AGENT

Box = tuple[float, ...]
"""Continuous x1, y1, x2, y2 in the photo's pixels. It is a tuple so that it can identify a person or an object."""

Row = Mapping[str, Any]
"""One interaction as a detections file has it.

It needs "action" and "person_box", and may have "role", "object", "object_box" and "score".
"""

MAX_FACTS = 30
"""The most that are shown for one photo."""

MAX_FACTS_PER_PERSON = 6
"""The most that are shown for one person, so that the others get their turn."""

# If a photo has too many facts, the rows that score less than this share of the best one are dropped.
_MIN_SHARE_OF_BEST_SCORE = 0.5
# How V-COCO's roles read after their action. Any other role is shown by its name, in brackets.
_ROLE_WORDS = {"obj": "", "instr": "with"}
# V-COCO's actions with two roles always show the role, or "cut with knife" would read "cut knife".
_ACTIONS_WITH_TOOLS = frozenset({"cut", "eat", "hit"})


@dataclass(frozen=True)
class Fact:
    """One action of one person, on one object or on none.

    Attributes:
        person_box: facts with equal boxes are about the same person.
        object_box: None where there is no object, or it has only a name.
        action: in words, such as "talk on phone", or "hit with" for the instrument of an action with two roles.
        object: in words; empty where there is no object.
        score: None for ground truth.
    """

    person_box: Box
    object_box: Box | None
    action: str
    object: str
    score: float | None

    @property
    def words(self) -> list[str]:
        """The action and, if there is one, the object."""
        return [word for word in (self.action, self.object) if word]

    @property
    def score_text(self) -> str:
        """The score with two decimals; empty if there is none."""
        return "" if self.score is None else f"{self.score:.2f}"


def best_facts(rows: Iterable[Row]) -> tuple[list[Fact], int]:
    """Pick as many of the best facts as a reader can take in.

    Args:
        rows: the interactions of one photo, in any order.

    Returns:
        At most `MAX_FACTS` facts, best first, and how many facts the rows hold in all.
    """
    rows = list(rows)
    facts = _distinct_facts(rows)
    num_facts = len(facts)
    if num_facts > MAX_FACTS:
        # So many facts mostly come from a threshold near 0, so raise it. That must be done on the rows: among the
        # facts, a weak "sit on kite" has replaced a strong "sit" already, and dropping it would lose both.
        min_score = _MIN_SHARE_OF_BEST_SCORE * max(_score(row) for row in rows)
        facts = _distinct_facts(row for row in rows if _score(row) >= min_score)

    facts_per_person: Counter[Box] = Counter()
    kept_facts = []
    for fact in facts:
        facts_per_person[fact.person_box] += 1
        if facts_per_person[fact.person_box] <= MAX_FACTS_PER_PERSON:
            kept_facts.append(fact)
    return kept_facts[:MAX_FACTS], num_facts


def group_by_person(facts: Iterable[Fact]) -> dict[Box, list[Fact]]:
    """Group facts by whom they are about.

    Args:
        facts: of one photo.

    Returns:
        Each person's box with their facts in the given order. The people go from left to right.
    """
    facts_by_person: dict[Box, list[Fact]] = {}
    for fact in facts:
        facts_by_person.setdefault(fact.person_box, []).append(fact)
    return dict(sorted(facts_by_person.items()))


def _distinct_facts(rows: Iterable[Row]) -> list[Fact]:
    """Make one fact, from the best row, for each person, action and object. The best fact comes first."""
    # An object goes by its box, or by its name if it has no box. The empty name is no object.
    best_rows: dict[tuple[Box, str], dict[Box | str, Row]] = {}
    for row in sorted(rows, key=lambda row: -_score(row)):
        row_by_object = best_rows.setdefault((tuple(row["person_box"]), row["action"]), {})
        target = (row.get("object") or "") if row.get("object_box") is None else tuple(row["object_box"])
        row_by_object.setdefault(target, row)

    facts = []
    for (person_box, action), row_by_object in best_rows.items():
        # A row says nothing new without an object if another has one, nor without a box if another has that object's.
        boxed_names = [row.get("object") for target, row in row_by_object.items() if isinstance(target, tuple)]
        for name in filter(None, boxed_names):
            row_by_object.pop(name, None)
        if len(row_by_object) > 1:
            row_by_object.pop("", None)
        roles = {row.get("role") for row in row_by_object.values()}
        shows_role = action in _ACTIONS_WITH_TOOLS or len(roles) > 1
        for target, row in row_by_object.items():
            object_box = target if isinstance(target, tuple) else None
            role = row.get("role") if target and shows_role else None
            object_words = _in_words(row.get("object") or "object") if target else ""
            facts.append(Fact(person_box, object_box, _action_words(action, role), object_words, row.get("score")))
    return sorted(facts, key=lambda fact: -(fact.score or 0))


def _score(row: Row) -> float:
    """Give a row's score. Ground truth has none, and counts as certain."""
    return 1.0 if row.get("score") is None else row["score"]


def _action_words(action: str, role: str | None) -> str:
    """Word an action with its role: "cut with" for V-COCO's instrument, "give (recipient)" for a user's own role."""
    if role is None or role == AGENT:
        return _in_words(action)
    role_word = _ROLE_WORDS.get(role, f"({role})")
    return _in_words(f"{action} {role_word}")


def _in_words(name: str) -> str:
    """Replace underscores and any run of white space with one space."""
    return " ".join(name.replace("_", " ").split())
