"""Labels: rendering their text, and finding each a free place on the picture."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
Point = tuple[float, float]

_PLACES_ACROSS = 64
_PAPER = (32, 28, 28)
_INK = (255, 255, 255)


def render_label(lines: Sequence[tuple[str, str]], color: Color, size: int) -> np.ndarray:
    """A dark BGR card edged with `color`. Each line is a text and a score, which is set to the right."""
    masks = [(_text_mask(text, size), _text_mask(score, size)) for text, score in lines]
    edge, pad = max(2, size // 4), max(2, size // 3)
    line_height = masks[0][0].height
    width = max(text.width + (score.width + pad + pad // 2 if score.width else 0) for text, score in masks)
    card = Image.new("RGB", (edge + width + 2 * pad, line_height * len(lines) + pad // 2 * 2), _PAPER)
    card.paste(color, (0, 0, edge, card.height))
    for index, (text, score) in enumerate(masks):
        top = pad // 2 + index * line_height
        card.paste(_INK, (edge + pad, top), text)
        card.paste(color, (card.width - pad - score.width, top), score)
    return np.asarray(card)


class LabelPlacer:
    """Hands out places on a picture so that no label covers another."""

    def __init__(self, height: int, width: int, gap: int) -> None:
        self._height, self._width, self._gap = height, width, gap
        self._taken: list[Sequence[float]] = []
        self._spared: list[Sequence[float]] = []

    def spare(self, box: Sequence[float]) -> None:
        """Labels will cover this box only if the alternative is far away."""
        self._spared.append(box)

    def place(self, height: int, width: int, wish: Point) -> tuple[int, int] | None:
        """The free top-left corner nearest to `wish`; None if the picture has no room left."""
        if height > self._height or width > self._width:
            return None
        taken = np.array(self._taken).reshape(-1, 4) + np.array([-1, -1, 1, 1]) * self._gap
        spared = np.array(self._spared).reshape(-1, 4)
        boxes = np.concatenate([taken, spared])
        xs = _candidates(wish[0], width, self._width, boxes[:, 0::2])
        ys = _candidates(wish[1], height, self._height, boxes[:, 1::2])

        def covered(others: np.ndarray) -> np.ndarray:
            """(ys, xs): the summed share of the other boxes that a label there would cover."""
            return np.einsum("yb,xb->yx", _shares(ys, height, others[:, 1::2]), _shares(xs, width, others[:, 0::2]))

        cost = np.hypot(xs - wish[0], ys[:, None] - wish[1]) + 3 * (width + height) * covered(spared)
        cost[covered(taken) > 0] = np.inf
        row, column = np.unravel_index(cost.argmin(), cost.shape)
        if np.isinf(cost[row, column]):
            return None
        x, y = int(xs[column]), int(ys[row])
        self._taken.append((x, y, x + width, y + height))
        return x, y


def _candidates(wish: float, length: int, limit: int, spans: np.ndarray) -> np.ndarray:
    """Along one axis, the best start is the wish, or touches a box or the border."""
    starts = np.concatenate([[wish, 0, limit], spans[:, 0] - length, spans[:, 1]])
    starts = np.unique(starts.round().clip(0, limit - length))
    return starts[np.argsort(np.abs(starts - wish), kind="stable")[:_PLACES_ACROSS]]


def _shares(starts: np.ndarray, length: int, spans: np.ndarray) -> np.ndarray:
    shared = np.minimum(starts[:, None] + length, spans[:, 1]) - np.maximum(starts[:, None], spans[:, 0])
    return shared.clip(min=0) / (spans[:, 1] - spans[:, 0]).clip(min=1)


@lru_cache(maxsize=1024)
def _text_mask(text: str, size: int) -> Image.Image:
    """Cached, since a video repeats its words and glyphs are the slow part."""
    runs = [("".join(run), ImageFont.truetype(file, size)) for file, run in groupby(text, _font_file)]
    lefts = [0, *accumulate(round(font.getlength(run)) for run, font in runs)]
    mask = Image.new("L", (lefts[-1], round(size * 1.25)))
    for (run, font), left in zip(runs, lefts, strict=False):
        ImageDraw.Draw(mask).text((left, round(size * 0.97)), run, fill=255, font=font, anchor="ls")
    return mask


@cache
def _font_file(character: str) -> str:
    """DejaVu Sans, which matplotlib ships; for a script that it lacks, such as Chinese, an installed font."""
    import matplotlib

    usual = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    if _has_glyph(usual, character):
        return usual
    return next((file for file in _installed_fonts() if _has_glyph(file, character)), usual)


@cache
def _installed_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts())


def _has_glyph(font_file: str, character: str) -> bool:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(font_file)
    except (OSError, RuntimeError):
        return False
    return font.scalable and font.get_char_index(ord(character)) != 0
