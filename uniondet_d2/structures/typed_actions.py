"""Reading a list of actions as a user types it, such as "smoke; play: guitar; ride: bike, horse"."""

import difflib
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import UserError
from .coco import COCO_OBJECTS, coco_class, with_coco_first
from .vocabulary import Role, Vocabulary, name_key

MAX_PHRASES = 2000
"""The longest list that is accepted. An action counts once for each of its objects, and "any" is 80 of them."""
MAX_ENTRY_LENGTH = 2000
"""The most characters of one action with its objects."""

_ANY_OBJECT = "any"
_COMMENT = re.compile(r"(^|\s)(#|//).*")
_LIST_MARK = re.compile(r"^(\(?\d+[.)](?!\d)\s*|[-*+•]\s+)")
_EXAMPLE = '"ride: bicycle, horse; hold: any; wave"'
# An unknown object that is this like one of COCO's names, by difflib's measure, is probably a slip.
_TYPO_SIMILARITY = 0.85
_MIN_TYPO_LENGTH = 6  # Short words are often one letter apart, as "coat" and "cat" are.

logger = logging.getLogger(__name__)

TypedActions = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read_entries(actions: TypedActions) -> tuple[str, ...]:
    """Split typed text into its entries, one for each action.

    Args:
        actions: one item or several. Each is text in which line breaks or semicolons separate the entries, or the
            path of a UTF-8 file that holds such text. It may have comments, numbers or bullets, and wrapped lines.

    Returns:
        The entries, such as "ride: bicycle, horse".

    Raises:
        UserError: if a file cannot be read, a line could be meant in two ways, or there is no entry.
    """
    items = [actions] if isinstance(actions, str | os.PathLike) else actions
    lines = [line for item in items for line in _whole_lines(_read_if_file(item), item)]
    entries = [entry.strip() for line in lines for entry in line.split(";")]
    if not any(entries):
        raise UserError(f"the list of actions is empty; write them as {_EXAMPLE}")
    return tuple(filter(None, entries))


def action_files(items: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return those `items` that `read_entries` reads as files."""
    return [Path(item) for item in items if os.path.isfile(item)]


def _whole_lines(text: str, item: str | os.PathLike[str]) -> list[str]:
    """The lines of one item's `text` without comments and list marks, each wrapped one joined to the line above."""
    lines: list[str] = []
    entry_indent = 0
    is_wrapped = False
    for number, typed in enumerate(text.splitlines(), start=1):
        line = _LIST_MARK.sub("", _COMMENT.sub("", typed).strip())
        if not line:
            continue
        indent = len(typed) - len(typed.lstrip())
        last_entry = lines[-1].rpartition(";")[2] if lines else ""
        wants_objects = ":" in last_entry and last_entry.endswith((",", ":"))
        could_be_objects = ":" not in line.partition(";")[0]
        if could_be_objects and indent > entry_indent and (wants_objects or is_wrapped):
            lines[-1] += f" {line}" if wants_objects else f", {line}"
            is_wrapped = ";" not in line
        elif could_be_objects and wants_objects:
            place = f"line {number}" if text == item else f"{os.fspath(item)}, line {number}"
            raise UserError(
                f"{place}: is {line!r} an object of {last_entry.strip()!r} or an action? "
                f"Indent it, or take the {last_entry[-1]!r} off the line above"
            )
        else:
            lines.append(line)
            entry_indent = indent
            is_wrapped = False
    return lines


def _read_if_file(item: str | os.PathLike[str]) -> str:
    """The content of the file that `item` names, or else `item` itself."""
    if not isinstance(item, str | os.PathLike):
        raise UserError(f"an action is text such as {_EXAMPLE}, not {item!r}")
    # A missing .txt file must be reported as such, and not become the name of an action.
    if isinstance(item, str) and not (os.path.isfile(item) or item.lower().endswith(".txt")):
        return item
    try:
        text = Path(item).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise UserError(f"cannot read the actions in {os.fspath(item)}: {error.strerror}") from None
    if "\0" in text:  # UTF-16 without a byte-order mark passes for UTF-8 with zeros.
        raise UserError(f"{os.fspath(item)} is not UTF-8 text; save it so")
    return text


def typed_vocabulary(entries: Iterable[str]) -> Vocabulary:
    """Turn typed entries into a vocabulary.

    "ride: bicycle, horse" takes one of those objects, "hold: any" takes any of COCO's, and "wave" takes none. An action
    that is named twice takes the objects of both entries. Each name is spelled as it was first typed.

    Args:
        entries: as `read_entries` gives them.

    Returns:
        The actions in the order typed. Each that takes an object has one role, which is optional, since an object may
        be seen and not detected. The objects are COCO's 80, followed by every other name that was typed.

    Raises:
        UserError: if an entry is malformed, or the list is too long.

    Example:
        >>> vocabulary = typed_vocabulary(["ride: Bike, horse", "hold: any", "wave"])
        >>> vocabulary.actions, vocabulary.objects[80:]
        (('ride', 'hold', 'wave'), ('Bike',))
        >>> [(role.action, role.objects) for role in vocabulary.roles]
        [('ride', ('Bike', 'horse')), ('hold', ())]
    """
    # All three are indexed by `name_key`, so that "Ride" and "ride" are one name.
    actions: dict[str, str] = {}
    objects: dict[str, str] = {}
    objects_of_action: dict[str, dict[str, str]] = {}
    for entry in entries:
        action, names = _parse_entry(entry)
        actions.setdefault(name_key(action), action)
        taken = objects_of_action.setdefault(name_key(action), {})
        for name in names:
            taken[name_key(name)] = objects.setdefault(name_key(name), name)
    objects.pop(_ANY_OBJECT, None)

    roles = [_role(actions[key], taken) for key, taken in objects_of_action.items() if taken]
    phrase_count = len(actions) - len(roles) + sum(len(role.objects or COCO_OBJECTS) for role in roles)
    if phrase_count > MAX_PHRASES:
        raise UserError(f"{phrase_count:,} actions, counted once for each object, exceed the limit of {MAX_PHRASES:,}")
    return Vocabulary(with_coco_first(objects.values()), tuple(actions.values()), tuple(roles))


def _role(action: str, objects: dict[str, str]) -> Role:
    """The role of an action that takes these objects, which are given by their keys."""
    if _ANY_OBJECT not in objects:
        return Role(action, objects=tuple(objects.values()), optional=True)
    further = [name for key, name in objects.items() if key != _ANY_OBJECT and coco_class(name) < 0]
    # A role that lists no objects takes all of COCO's.
    return Role(action, objects=(*COCO_OBJECTS, *further) if further else (), optional=True)


def _parse_entry(entry: str) -> tuple[str, list[str]]:
    """Split an entry into its action and its objects."""
    if len(entry) > MAX_ENTRY_LENGTH:
        raise UserError(f"an action has {len(entry):,} characters, over the limit of {MAX_ENTRY_LENGTH:,}")
    action, colon, object_list = entry.partition(":")
    action = " ".join(action.split())
    names = [" ".join(name.split()) for name in object_list.split(",") if name.strip()]
    has_words = all(any(map(str.isalpha, name)) for name in (action, *names))
    if not has_words or "," in action or ":" in object_list or (colon and not names):
        raise UserError(f"cannot read the action {entry!r}; write {_EXAMPLE}")
    return action, names


def warn_of_typos(vocabulary: Vocabulary) -> None:
    """Log each object of a `vocabulary` that will get no box, though its name is nearly one of COCO's."""
    for name in vocabulary.objects:
        if len(name) >= _MIN_TYPO_LENGTH and coco_class(name) < 0:
            for guess in difflib.get_close_matches(name.lower(), COCO_OBJECTS, n=1, cutoff=_TYPO_SIMILARITY):
                logger.warning("The detector knows no %r, so it will get no box. Did you mean %r?", name, guess)
