"""The one exception that means "fix your input", and putting users' names safely into a line of text."""

import re
from collections.abc import Sequence

# Control characters, line separators, the marks that reverse a line's direction, and the stand-ins that Python uses
# for the bytes of a file name that are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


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

    def __str__(self) -> str:
        return printable(super().__str__())


def printable(value: object) -> str:
    r"""Make text that a terminal shows as it is, on one line, whatever a file or a class is called.

    Args:
        value: a name, a path or a whole line.

    Returns:
        Its text, with each character that a terminal would act on written as an escape.

    Example:
        >>> print(printable("été\n\x1b[2J.jpg"))
        été\n\x1b[2J.jpg
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def first_few(names: Sequence[object], limit: int = 5) -> str:
    """Shorten a list so that it fits a one-line message.

    Args:
        names: what to list.
        limit: how many of them are spelt out.

    Returns:
        Text such as "a, b and 3 more".
    """
    shown = ", ".join(map(printable, names[:limit]))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"
