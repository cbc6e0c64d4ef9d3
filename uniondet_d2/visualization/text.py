"""Interactions as lines of text."""

from collections.abc import Iterable

from .facts import Row, best_facts, group_by_person


def describe_interactions(rows: Iterable[Row], *, scores: bool = True) -> list[str]:
    """Put into words what a picture of the same rows would show.

    Args:
        rows: the interactions of one photo, as for `draw_interactions`.
        scores: whether to add a column of scores, and a last line that counts the facts left out. Without them, two
            frames of a video give the same lines as long as the same things happen in them.

    Returns:
        A line for each fact, person by person. The people are numbered from the left.

    Example:
        >>> rider = [10, 10, 40, 70]
        >>> rows = [
        ...     {"action": "ride", "object": "horse", "score": 0.9, "person_box": rider, "object_box": [5, 30, 90, 80]},
        ...     {"action": "smile", "score": 0.6, "person_box": rider},
        ... ]
        >>> for line in describe_interactions(rows):
        ...     print(line)
        person 1 -> ride -> horse  0.90
        person 1 -> smile          0.60
    """
    facts, num_facts = best_facts(rows)
    statements = []
    score_texts = []
    for number, person_facts in enumerate(group_by_person(facts).values(), start=1):
        for fact in person_facts:
            statements.append(" -> ".join([f"person {number}", *fact.words]))
            score_texts.append(fact.score_text)
    if not scores:
        return statements

    width = max((len(statement) for statement in statements), default=0)
    lines = [f"{statement:{width}}  {score}".rstrip() for statement, score in zip(statements, score_texts, strict=True)]
    if len(facts) < num_facts:
        lines.append(f"and {num_facts - len(facts)} more")
    return lines
