"""The one exception that means "fix your input", as opposed to a fault in this package."""

from collections.abc import Sequence


class UserError(ValueError):
    """Bad input or set-up. The message is one line that names the cause and, if known, the remedy.

    Example:
        >>> from uniondet_d2 import UserError, get_config
        >>> try:
        ...     get_config(overrides={"SOLVER.BASELR": 0.1})
        ... except UserError as error:
        ...     print(str(error).split("?")[0])
        unknown config key SOLVER.BASELR; did you mean SOLVER.BASE_LR
    """


def first_few(names: Sequence[object], limit: int = 5) -> str:
    """Shorten a list so that it fits a one-line message.

    Args:
        names: what to list.
        limit: how many of them are spelt out.

    Returns:
        Text such as "a, b and 3 more".
    """
    shown = ", ".join(map(str, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"
