"""The ways in which files count pixels."""

from ..errors import UserError

# What to add to x1, y1, x2, y2 to get continuous XYXY. Bases 0 and 1 name a box's first and last pixel.
_SHIFTS = {"continuous": (0, 0, 0, 0), "0": (0, 0, 1, 1), "1": (-1, -1, 0, 0)}


def shift_to_continuous(pixel_base: int | str) -> tuple[int, int, int, int]:
    if (key := str(pixel_base).strip().lower().removesuffix(".0")) not in _SHIFTS:
        raise UserError(f'the pixel base must be 0, 1 or "continuous", not {pixel_base!r}')
    return _SHIFTS[key]
