"""The one exception that means "fix your input", as opposed to a fault in this package."""

from collections.abc import Sequence


class UserError(ValueError):
    """Bad input or set-up. The message is one line that names the cause and, if known, the remedy."""


def first_few(names: Sequence[object], limit: int = 5) -> str:
    """A list short enough for a one-line message: "a, b and 3 more"."""
    shown = ", ".join(map(str, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"
