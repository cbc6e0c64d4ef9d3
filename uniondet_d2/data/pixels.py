"""The ways in which files count pixels."""

from ..errors import UserError

_SHIFTS_BY_BASE = {"continuous": (0, 0, 0, 0), "0": (0, 0, 1, 1), "1": (-1, -1, 0, 0)}


def shift_to_continuous(pixel_base: int | str) -> tuple[int, int, int, int]:
    """Find what turns a file's boxes into continuous XYXY.

    The photo's top left pixel is [0, 0, 1, 1] in continuous XYXY, [0, 0, 0, 0] in base 0 and [1, 1, 1, 1] in base 1.

    Args:
        pixel_base: 0 or 1 if a box names its first and last pixel, counted from that number; "continuous" if its
            width is x2 - x1. The numbers may be given as text.

    Returns:
        What to add to x1, y1, x2 and y2.

    Raises:
        UserError: for any other base.
    """
    base = str(pixel_base).strip().lower().removesuffix(".0")
    if base not in _SHIFTS_BY_BASE:
        raise UserError(f'the pixel base must be 0, 1 or "continuous", not {pixel_base!r}')
    return _SHIFTS_BY_BASE[base]
