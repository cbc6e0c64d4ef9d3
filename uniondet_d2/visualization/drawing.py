"""Drawing interactions on a photo."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from .facts import Box, Fact, Row, best_facts, group_by_person
from .label_placement import LabelPlacer, Point
from .labels import Color, render_label

# All are light, to stand out against the dark outlines and labels.
_PERSON_COLORS: tuple[Color, ...] = (
    (60, 200, 255),
    (255, 205, 70),
    (200, 125, 255),
    (110, 235, 120),
    (85, 135, 255),
    (255, 160, 185),
    (215, 245, 110),
    (130, 250, 240),
)
_OUTLINE_COLOR: Color = (24, 24, 24)
_NOTE_COLOR: Color = (160, 160, 160)

# The font size is the picture's mean side divided by this, but no less than the smallest legible size, in pixels.
_SIDE_PER_FONT_SIZE = 40
_MIN_FONT_SIZE = 10
# The width of a line is the font size divided by this.
_FONT_SIZE_PER_LINE_WIDTH = 7
# A longer name of an action or an object is cut short.
_MAX_NAME_LENGTH = 30


def draw_interactions(bgr: np.ndarray, rows: Iterable[Row]) -> np.ndarray:
    """Draw detections or ground truth on a copy of a photo.

    Each person has a colour, shared by their objects and labels. A line runs from a dot on the person to a ring on
    the object, and its label lists the pair's actions. Actions without an object stand above the person. Of very
    many rows only the best are drawn (see `best_facts`), and a note in the corner counts the rest.

    Args:
        bgr: (H, W, 3) uint8 pixels. They are not changed.
        rows: the photo's interactions, as `Interactions.to_records` gives them and a detections file has them. Each
            needs "action" and "person_box", and may have "role", "object", "object_box" and "score". Boxes are
            x1, y1, x2, y2 in the photo's pixels.

    Returns:
        The picture, as (H, W, 3) uint8 BGR pixels.

    Example:
        >>> import cv2
        >>> import numpy as np
        >>> photo = np.full((240, 320, 3), 128, np.uint8)  # Or cv2.imread("photo.jpg").
        >>> ride = {
        ...     "action": "ride", "object": "horse", "score": 0.93,
        ...     "person_box": [120, 20, 190, 150], "object_box": [60, 90, 280, 230],
        ... }
        >>> picture = draw_interactions(photo, [ride])
        >>> picture.shape
        (240, 320, 3)
        >>> cv2.imwrite("ride.jpg", picture)
        True
    """
    canvas = _Canvas(bgr)
    facts, num_facts = best_facts(rows)
    color_of_person = {}
    for index, person_box in enumerate(group_by_person(facts)):
        color_of_person[person_box] = _PERSON_COLORS[index % len(_PERSON_COLORS)]
    facts_by_pair: dict[tuple[Box, Box | None], list[Fact]] = {}
    for fact in facts:
        facts_by_pair.setdefault((fact.person_box, fact.object_box), []).append(fact)

    # What is drawn last lies on top. So the best pairs come last, and the people come after the objects: a person
    # who is also someone's object keeps their own colour.
    pairs_worst_first = [(person_box, object_box) for person_box, object_box in reversed(facts_by_pair) if object_box]
    for person_box, object_box in pairs_worst_first:
        canvas.draw_object(object_box, color_of_person[person_box])
    for person_box, color in color_of_person.items():
        canvas.draw_person(person_box, color)
    for person_box, object_box in pairs_worst_first:
        canvas.draw_link(person_box, object_box, color_of_person[person_box])

    # Labels go best first, so that the best get the nearest places.
    num_labelled = 0
    for (person_box, _), pair_facts in facts_by_pair.items():
        if canvas.add_label(pair_facts, color_of_person[person_box]):
            num_labelled += len(pair_facts)
    if num_labelled < num_facts:
        canvas.add_note(f"and {num_facts - num_labelled} more")
    return canvas.finish()


class _Canvas:
    """A copy of a photo to draw on, with lines and text that grow with its size."""

    def __init__(self, bgr: np.ndarray) -> None:
        self._pixels = np.array(bgr, order="C")  # OpenCV can draw only on contiguous arrays.
        self._height, self._width = bgr.shape[:2]
        # The geometric mean of the sides, capped so that the text on a narrow strip still fits.
        mean_side = min(math.sqrt(self._height * self._width), 2 * min(self._height, self._width))
        self._font_size = max(_MIN_FONT_SIZE, round(mean_side / _SIDE_PER_FONT_SIZE))
        self._line_width = max(1, round(self._font_size / _FONT_SIZE_PER_LINE_WIDTH))
        self._thin_line_width = max(1, self._line_width // 2)
        self._placer = LabelPlacer(self._height, self._width, gap=self._line_width)
        self._placed_labels: list[tuple[int, int, np.ndarray]] = []

    def draw_person(self, box: Box, color: Color) -> None:
        """Draw a person's box, and keep labels off it, above all off the face."""
        self._draw_rectangle(box, color, self._line_width)
        x1, y1, x2, y2 = self._clip(box)
        self._placer.avoid((x1, y1, x2, y2))
        # The face is mostly in the middle three fifths of the top quarter.
        face_margin = (x2 - x1) / 5
        face_height = (y2 - y1) / 4
        self._placer.avoid((x1 + face_margin, y1, x2 - face_margin, y1 + face_height))

    def draw_object(self, box: Box, color: Color) -> None:
        """Draw an object's box, a third thinner than a person's, and keep labels off it."""
        self._draw_rectangle(box, color, self._line_width - self._line_width // 3)
        self._placer.avoid(self._clip(box))

    def draw_link(self, person_box: Box, object_box: Box, color: Color) -> None:
        """Draw a line from a dot on the person to a ring on the object, and keep labels off both ends."""
        start = self._center(person_box)
        end = self._center(object_box)
        self._draw_line([start, end], color, self._line_width)
        radius = 2 * self._line_width + 1
        for x, y in (start, end):
            self._draw_dot((x, y), radius + self._thin_line_width, _OUTLINE_COLOR)
            self._draw_dot((x, y), radius, color)
            self._placer.avoid((x - 2 * radius, y - 2 * radius, x + 2 * radius, y + 2 * radius))
        self._draw_dot(end, radius // 2, _OUTLINE_COLOR)  # A dark centre turns the dot into a ring.

    def add_label(self, facts: Sequence[Fact], color: Color) -> bool:
        """Add one label for facts that share their person and their object, and say whether there was room."""
        label = self._render(facts, color)
        height, width = label.shape[:2]
        person_box = facts[0].person_box
        object_box = facts[0].object_box
        if object_box:
            # The label of a pair is centred on the middle of its link.
            anchor_x, anchor_y = np.mean([self._center(person_box), self._center(object_box)], axis=0)
            preferred_corner = (anchor_x - width / 2, anchor_y - height / 2)
        else:
            # The label of a person stands on the top-left corner of their box.
            anchor_x, anchor_y = self._clip(person_box)[:2]
            preferred_corner = (anchor_x - self._line_width, anchor_y - height)
        corner = self._placer.place(height, width, preferred_corner)
        if corner is None:
            return False

        # A label that had to move away gets a thin line from its anchor to its nearest point.
        left, top = corner
        anchor = (anchor_x, anchor_y)
        nearest_x = min(max(anchor_x, left), left + width)
        nearest_y = min(max(anchor_y, top), top + height)
        if math.dist((nearest_x, nearest_y), anchor) > self._line_width:
            self._draw_line([anchor, (nearest_x, nearest_y)], color, self._thin_line_width)
        self._placed_labels.append((left, top, label))
        return True

    def add_note(self, text: str) -> None:
        """Add a grey label near the bottom-right corner, if there is room."""
        label = render_label([(text, "")], _NOTE_COLOR, self._font_size)
        height, width = label.shape[:2]
        corner = self._placer.place(height, width, (self._width, self._height))
        if corner is not None:
            left, top = corner
            self._placed_labels.append((left, top, label))

    def finish(self) -> np.ndarray:
        """Paste the labels, last of all so that no line crosses them, and give the picture."""
        for left, top, label in self._placed_labels:
            height, width = label.shape[:2]
            self._pixels[top : top + height, left : left + width] = label
        return self._pixels

    def _render(self, facts: Sequence[Fact], color: Color) -> np.ndarray:
        """Render a label with a line for each fact, shrunk if it is wider than the picture."""
        lines = []
        for fact in facts:
            text = " → ".join(_shorten(word) for word in fact.words)
            lines.append((text, fact.score_text))
        label = render_label(lines, color, self._font_size)
        height, width = label.shape[:2]
        if width <= self._width:
            return label
        scale = self._width / width
        return cv2.resize(label, (self._width, math.ceil(height * scale)), interpolation=cv2.INTER_AREA)

    def _clip(self, box: Box) -> Box:
        """Move a box's corners into the picture. NaN becomes 0."""
        last_pixel = [self._width - 1, self._height - 1]
        return tuple(np.clip(np.nan_to_num(box), 0, last_pixel + last_pixel))

    def _center(self, box: Box) -> Point:
        """Find the centre of the part of a box that is inside the picture."""
        x1, y1, x2, y2 = self._clip(box)
        return (x1 + x2) / 2, (y1 + y2) / 2

    def _draw_rectangle(self, box: Box, color: Color, line_width: int) -> None:
        x1, y1, x2, y2 = self._clip(box)
        corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)]
        self._draw_line(corners, color, line_width, cv2.LINE_8)  # Upright edges are sharper without anti-aliasing.

    def _draw_line(self, points: Sequence[Point], color: Color, line_width: int, line_type: int = cv2.LINE_AA) -> None:
        """Draw a line through points, over a wider dark one so that it shows on any background."""
        paths = [np.round(points).astype(np.int32)]
        outline_width = line_width + max(2, self._line_width // 2)
        cv2.polylines(self._pixels, paths, False, _OUTLINE_COLOR, outline_width, line_type)
        cv2.polylines(self._pixels, paths, False, color, line_width, line_type)

    def _draw_dot(self, center: Point, radius: int, color: Color) -> None:
        x, y = center
        cv2.circle(self._pixels, (round(x), round(y)), radius, color, cv2.FILLED, cv2.LINE_AA)


def _shorten(name: str) -> str:
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    return f"{name[: _MAX_NAME_LENGTH - 1]}…"
