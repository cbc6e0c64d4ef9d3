"""Drawing interactions on a photo."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from .facts import Box, Fact, Row, best_facts, by_person
from .labels import Color, LabelPlacer, Point, render_label

# BGR. All are light, to stand out against the dark outlines and labels.
_COLORS: tuple[Color, ...] = (
    (60, 200, 255),
    (255, 205, 70),
    (200, 125, 255),
    (110, 235, 120),
    (85, 135, 255),
    (255, 160, 185),
    (215, 245, 110),
    (130, 250, 240),
)
_OUTLINE: Color = (24, 24, 24)
_NOTE_COLOR: Color = (160, 160, 160)
_MAX_TEXT_LENGTH = 30


def draw_interactions(bgr: np.ndarray, rows: Iterable[Row]) -> np.ndarray:
    """A copy of the (H, W, 3) uint8 photo with the rows of a detections file drawn on it.

    Each person has a colour, shared by their objects, the links to them and the labels. A link's label
    lists the pair's actions; actions without an object stand above the person. "score" is optional.
    Of very many rows, only the best are drawn (see `best_facts`), and a note counts the rest.
    """
    canvas = _Canvas(bgr)
    facts, total = best_facts(rows)
    colors = {person: _COLORS[index % len(_COLORS)] for index, person in enumerate(by_person(facts))}
    pairs: dict[tuple[Box, Box | None], list[Fact]] = {}
    for fact in facts:
        pairs.setdefault((fact.person_box, fact.object_box), []).append(fact)

    # The best come last, to lie on top, and people after objects, since a person can be an object too.
    for person, target in reversed(pairs):
        if target:
            canvas.object(target, colors[person])
    for person, color in colors.items():
        canvas.person(person, color)
    for person, target in reversed(pairs):
        if target:
            canvas.link(person, target, colors[person])
    labelled = sum(len(group) for (person, _), group in pairs.items() if canvas.add_label(group, colors[person]))
    if labelled < total:
        canvas.add_note(f"and {total - labelled} more")
    return canvas.finish()


class _Canvas:
    """A picture whose strokes and text grow with its size."""

    def __init__(self, bgr: np.ndarray) -> None:
        self._pixels = np.array(bgr, order="C")
        self._height, self._width = bgr.shape[:2]
        extent = min(math.sqrt(self._height * self._width), 2 * min(self._height, self._width))
        self._text_size = max(10, round(extent / 40))
        self._stroke = max(1, round(self._text_size / 7))
        self._placer = LabelPlacer(self._height, self._width, gap=self._stroke)
        self._labels: list[tuple[int, int, np.ndarray]] = []

    def person(self, box: Box, color: Color) -> None:
        x1, y1, x2, y2 = self._inside(box)
        self._rectangle(box, color, self._stroke)
        self._placer.spare((x1, y1, x2, y2))
        self._placer.spare((x1 + (x2 - x1) / 5, y1, x2 - (x2 - x1) / 5, y1 + (y2 - y1) / 4))  # The face, as a rule.

    def object(self, box: Box, color: Color) -> None:
        self._rectangle(box, color, self._stroke - self._stroke // 3)
        self._placer.spare(self._inside(box))

    def link(self, person: Box, target: Box, color: Color) -> None:
        """A line from a dot on the person to a ring on the object."""
        start, end = self._center(person), self._center(target)
        self._line([start, end], color, self._stroke)
        radius = 2 * self._stroke + 1
        for x, y in (start, end):
            self._dot((x, y), radius + max(1, self._stroke // 2), _OUTLINE)
            self._dot((x, y), radius, color)
            self._placer.spare((x - 2 * radius, y - 2 * radius, x + 2 * radius, y + 2 * radius))
        self._dot(end, radius // 2, _OUTLINE)

    def add_label(self, facts: Sequence[Fact], color: Color) -> bool:
        """Label one pair, or one person, if there is room. A label away from its subject gets a line to it."""
        lines = [
            (" → ".join(map(_shorten, filter(None, [fact.action, fact.object]))), fact.score_text) for fact in facts
        ]
        card = render_label(lines, color, self._text_size)
        if card.shape[1] > self._width:
            scale = self._width / card.shape[1]
            size = (self._width, math.ceil(card.shape[0] * scale))
            card = cv2.resize(card, size, interpolation=cv2.INTER_AREA)
        height, width = card.shape[:2]
        person, target = facts[0].person_box, facts[0].object_box
        if target:
            x, y = np.mean([self._center(person), self._center(target)], axis=0)
            wish = (x - width / 2, y - height / 2)
        else:
            x, y = self._inside(person)[:2]
            wish = (x - self._stroke, y - height)
        if corner := self._placer.place(height, width, wish):
            left, top = corner
            nearest = (min(max(x, left), left + width), min(max(y, top), top + height))
            if math.dist(nearest, (x, y)) > self._stroke:
                self._line([(x, y), nearest], color, max(1, self._stroke // 2))
            self._labels.append((left, top, card))
        return corner is not None

    def add_note(self, text: str) -> None:
        card = render_label([(text, "")], _NOTE_COLOR, self._text_size)
        if corner := self._placer.place(card.shape[0], card.shape[1], (self._width, self._height)):
            self._labels.append((*corner, card))

    def finish(self) -> np.ndarray:
        """The picture, with the labels above every line."""
        for left, top, card in self._labels:
            self._pixels[top : top + card.shape[0], left : left + card.shape[1]] = card
        return self._pixels

    def _inside(self, box: Box) -> Box:
        return tuple(np.clip(np.nan_to_num(box), 0, [self._width - 1, self._height - 1] * 2))

    def _center(self, box: Box) -> Point:
        x1, y1, x2, y2 = self._inside(box)
        return (x1 + x2) / 2, (y1 + y2) / 2

    def _rectangle(self, box: Box, color: Color, stroke: int) -> None:
        x1, y1, x2, y2 = self._inside(box)
        self._line([(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)], color, stroke, cv2.LINE_8)

    def _line(self, points: Sequence[Point], color: Color, stroke: int, style: int = cv2.LINE_AA) -> None:
        """Outlined, so that it shows on any background."""
        path = [np.round(points).astype(np.int32)]
        cv2.polylines(self._pixels, path, False, _OUTLINE, stroke + max(2, self._stroke // 2), style)
        cv2.polylines(self._pixels, path, False, color, stroke, style)

    def _dot(self, center: Point, radius: int, color: Color) -> None:
        cv2.circle(self._pixels, (round(center[0]), round(center[1])), radius, color, cv2.FILLED, cv2.LINE_AA)


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[: _MAX_TEXT_LENGTH - 1]}…"
