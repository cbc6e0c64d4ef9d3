"""Rendering the text labels of a picture, in any script for which a font is installed."""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
"""Blue, green and red, each from 0 to 255."""

_BACKGROUND_COLOR: Color = (32, 28, 28)
_TEXT_COLOR: Color = (255, 255, 255)

# The height of a line, and the distance from its top to the baseline, as multiples of the font size.
_LINE_HEIGHT = 1.25
_BASELINE = 0.97


def render_label(lines: Sequence[tuple[str, str]], color: Color, size: int) -> np.ndarray:
    """Render white text on a dark rectangle with a coloured stripe down its left edge.

    Args:
        lines: at least one. Each is a text and a score, which may be empty. Scores are aligned to the right.
        color: of the stripe and the scores.
        size: the font size in pixels. The stripe and the padding grow with it.

    Returns:
        (H, W, 3) uint8 BGR pixels, just large enough for the lines.
    """
    stripe_width = max(2, size // 4)
    side_padding = max(2, size // 3)
    top_padding = side_padding // 2
    score_gap = side_padding + side_padding // 2

    masks = [(_text_mask(text, size), _text_mask(score, size)) for text, score in lines]
    line_widths = [text.width + (score_gap + score.width if score.width else 0) for text, score in masks]
    line_height = round(size * _LINE_HEIGHT)
    width = stripe_width + max(line_widths) + 2 * side_padding
    height = line_height * len(lines) + 2 * top_padding

    # Pillow only copies the channels, so BGR colours in an "RGB" image give BGR pixels.
    label = Image.new("RGB", (width, height), _BACKGROUND_COLOR)
    label.paste(color, (0, 0, stripe_width, height))
    for index, (text, score) in enumerate(masks):
        top = top_padding + index * line_height
        label.paste(_TEXT_COLOR, (stripe_width + side_padding, top), text)
        label.paste(color, (width - side_padding - score.width, top), score)
    return np.asarray(label)


@lru_cache(maxsize=1024)
def _text_mask(text: str, size: int) -> Image.Image:
    """Render one line as a grey-level mask. It is cached, since glyphs are slow and a video repeats its words."""
    # Each run of characters that share a font is drawn in one piece.
    runs = []
    width = 0
    for font_file, characters in groupby(text, _font_file):
        run = "".join(characters)
        font = ImageFont.truetype(font_file, size)
        runs.append((width, run, font))
        width += round(font.getlength(run))

    mask = Image.new("L", (width, round(size * _LINE_HEIGHT)))
    baseline = round(size * _BASELINE)
    for left, run, font in runs:
        ImageDraw.Draw(mask).text((left, baseline), run, fill=255, font=font, anchor="ls")  # "ls": left, baseline.
    return mask


@cache
def _font_file(character: str) -> str:
    """Choose DejaVu Sans, which matplotlib ships, or an installed font for a script that it lacks, such as Chinese."""
    import matplotlib  # It is slow to import, and not needed until the first label.

    default_font = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
    if _has_glyph(default_font, character):
        return default_font
    for font_file in _installed_fonts():
        if _has_glyph(font_file, character):
            return font_file
    return default_font


@cache
def _installed_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts())


def _has_glyph(font_file: str, character: str) -> bool:
    """Say whether a font can draw a character at any size. A broken font file can draw none."""
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(font_file)
    except (OSError, RuntimeError):
        return False
    return font.scalable and font.get_char_index(ord(character)) != 0
