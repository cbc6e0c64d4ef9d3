"""What rows of a detections file say to a reader: each fact once, and in words."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..structures import AGENT

Box = tuple[float, ...]
Row = Mapping[str, Any]

MAX_FACTS = 30
MAX_FACTS_PER_PERSON = 6

_NOTABLE_SHARE = 0.5
_ROLE_WORDS = {"obj": "", "instr": "with"}
# V-COCO's actions with two roles: even alone, a knife is what one cuts with, not what is cut.
_ACTIONS_WITH_TOOLS = frozenset({"cut", "eat", "hit"})


@dataclass(frozen=True)
class Fact:
    """One action of one person, on one object or on none."""

    person_box: Box
    object_box: Box | None
    action: str
    """In words: "talk on phone", or "hit with" for the instrument of an action that has two roles."""
    object: str
    """In words; empty where there is no object."""
    score: float | None

    @property
    def score_text(self) -> str:
        return "" if self.score is None else f"{self.score:.2f}"


def _distinct_facts(rows: Iterable[Row]) -> list[Fact]:
    """The facts, best first.

    Rows without an object only say that the person acts, so they count once for each action, and not
    at all beside a row that gives the action's object.
    """
    by_deed: dict[tuple[Box, str], dict[Box | None, Row]] = {}
    for row in sorted(rows, key=lambda row: -_score(row)):
        targets = by_deed.setdefault((tuple(row["person_box"]), row["action"]), {})
        box = row.get("object_box")
        targets.setdefault(None if box is None else tuple(box), row)
    facts = []
    for (person_box, action), targets in by_deed.items():
        if len(targets) > 1:
            targets.pop(None, None)
        tell_role = action in _ACTIONS_WITH_TOOLS or len({row.get("role") for row in targets.values()}) > 1
        for object_box, row in targets.items():
            role = row.get("role") if object_box and tell_role else None
            name = _words(row.get("object") or "object") if object_box else ""
            facts.append(Fact(person_box, object_box, _action_words(action, role), name, row.get("score")))
    return sorted(facts, key=lambda fact: -(fact.score or 0))


def best_facts(rows: Iterable[Row]) -> tuple[list[Fact], int]:
    """As many of the best facts as a reader can take in, and how many there are in all.

    Too many facts mostly mean a threshold near 0, so then it is raised. That happens on the rows, or a
    far-fetched object would displace a sure action and then be left out itself.
    """
    rows = list(rows)
    facts = _distinct_facts(rows)
    total = len(facts)
    if total > MAX_FACTS:
        floor = _NOTABLE_SHARE * max(map(_score, rows))
        facts = _distinct_facts(row for row in rows if _score(row) >= floor)
    shown: Counter[Box] = Counter()
    best = []
    for fact in facts:
        shown[fact.person_box] += 1
        if shown[fact.person_box] <= MAX_FACTS_PER_PERSON:
            best.append(fact)
    return best[:MAX_FACTS], total


def by_person(facts: Iterable[Fact]) -> dict[Box, list[Fact]]:
    """Each person's facts, with the people from left to right."""
    people: dict[Box, list[Fact]] = {}
    for fact in facts:
        people.setdefault(fact.person_box, []).append(fact)
    return dict(sorted(people.items()))


def _score(row: Row) -> float:
    return 1.0 if row.get("score") is None else row["score"]


def _words(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


def _action_words(action: str, role: str | None) -> str:
    role_word = "" if role in (None, AGENT) else _ROLE_WORDS.get(str(role), f"({role})")
    return _words(f"{action} {role_word}")
