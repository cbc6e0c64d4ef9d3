"""Interactions as lines of text."""

from collections.abc import Iterable

from .facts import Row, best_facts, by_person


def describe_interactions(rows: Iterable[Row], *, scores: bool = True) -> list[str]:
    """A line for each fact that a picture would show, with the people numbered from the left."""
    shown, total = best_facts(rows)
    triplets = [
        (" -> ".join(filter(None, [f"person {number}", fact.action, fact.object])), fact.score_text)
        for number, person_facts in enumerate(by_person(shown).values(), start=1)
        for fact in person_facts
    ]
    if not scores:
        return [triplet for triplet, _ in triplets]
    width = max((len(triplet) for triplet, _ in triplets), default=0)
    lines = [f"{triplet:{width}}  {score}".rstrip() for triplet, score in triplets]
    return lines if len(shown) == total else [*lines, f"and {total - len(shown)} more"]
