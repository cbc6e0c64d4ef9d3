"""The names of actions: reading a typed list of them, and putting one into its -ing form."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UserError
from ..structures import Role, Vocabulary, name_key
from ..structures.coco import COCO_OBJECTS

MAX_ACTIONS = 1000
"""The longest list of actions that the labeller accepts."""

_ANY_OBJECT = "any"
_COCO_NAMES_BY_KEY = {name_key(name): name for name in COCO_OBJECTS}


def read_actions(items: Iterable[str]) -> Vocabulary:
    """Turn a typed list of actions into a vocabulary over COCO's 80 objects.

    Line breaks or semicolons separate the actions. "ride: bicycle, horse" takes one of those objects, "hold: any"
    takes any object, and "wave" takes none. An action that is named twice takes the objects of both entries.

    Args:
        items: each is such text, or the path of a UTF-8 file that holds it.

    Returns:
        The actions in the order typed, with one role for each action that takes an object.

    Raises:
        UserError: if an entry is malformed or names an object that COCO lacks, if no action takes an object, or
            if there are more than `MAX_ACTIONS`.

    Example:
        >>> vocabulary = read_actions(["ride: bicycle, horse; hold: any", "wave"])
        >>> vocabulary.actions
        ('ride', 'hold', 'wave')
        >>> [(role.action, role.objects) for role in vocabulary.roles]
        [('ride', ('bicycle', 'horse')), ('hold', ())]
    """
    # Both are indexed by the action's `name_key`, so that "Ride" and "ride" are one action, spelled as it first was.
    action_names: dict[str, str] = {}
    action_objects: dict[str, list[str]] = {}
    for entry in _entries(items):
        action, objects = _parse_entry(entry)
        action_names.setdefault(name_key(action), action)
        if objects:
            action_objects.setdefault(name_key(action), []).extend(objects)
    if not action_objects:
        raise UserError('no action takes an object; write them as "ride: bicycle, horse"')
    if len(action_names) > MAX_ACTIONS:
        raise UserError(f"{len(action_names):,} actions are over the limit of {MAX_ACTIONS:,}")

    roles = []
    for key, action in action_names.items():
        if key in action_objects:
            distinct_objects = tuple(dict.fromkeys(action_objects[key]))
            # A role that lists no objects accepts all of them.
            roles.append(Role(action, objects=() if _ANY_OBJECT in distinct_objects else distinct_objects))
    return Vocabulary(COCO_OBJECTS, tuple(action_names.values()), tuple(roles))


def _entries(items: Iterable[str]) -> Iterator[str]:
    """Yield the text of each action, such as "ride: bicycle, horse"."""
    for item in items:
        for entry in re.split(r"[;\r\n]", _read_if_file(item)):
            if entry.strip():
                yield entry.strip()


def _read_if_file(item: str) -> str:
    """The content of the file that `item` names, or else `item` itself."""
    # A missing .txt file must be reported as such, and not become the name of an action.
    if not (os.path.isfile(item) or item.lower().endswith(".txt")):
        return item
    try:
        return Path(item).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{item} is not UTF-8 text; save it so") from None


def _parse_entry(entry: str) -> tuple[str, list[str]]:
    """Split an entry into its action and its objects, each of which is COCO's name for a class, or "any"."""
    action, colon, object_list = entry.partition(":")
    action = " ".join(action.split())
    object_list = object_list.strip()
    lacks_objects = bool(colon) and not object_list.strip(", ")
    if not action or "," in action or ":" in object_list or lacks_objects:
        raise UserError(f'cannot read the action {entry!r}; write "ride: bicycle, horse; hold: any; wave"')

    objects = []
    for key in map(name_key, object_list.split(",")):
        if key in _COCO_NAMES_BY_KEY:
            objects.append(_COCO_NAMES_BY_KEY[key])
        elif key == _ANY_OBJECT:
            objects.append(_ANY_OBJECT)
        elif key:
            guesses = difflib.get_close_matches(key, _COCO_NAMES_BY_KEY, n=1)
            hint = f"did you mean {_COCO_NAMES_BY_KEY[guesses[0]]!r}?" if guesses else "it knows COCO's 80 classes"
            raise UserError(f"the labeller's detector cannot find {key!r} in {entry!r}; {hint}")
    return action, objects


def gerund(action: str) -> str:
    """Put an English action into its -ing form, by the usual spelling rules.

    Args:
        action: a name whose first word is the verb, such as "talk_on_phone".

    Returns:
        Lower-case words with spaces between them, such as "talking on phone".
    """
    verb, *other_words = name_key(action).split("_")
    if verb.endswith("ie"):
        verb = f"{verb[:-2]}ying"  # "tie" gives "tying".
    elif re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", verb):
        verb = f"{verb}{verb[-1]}ing"  # One short syllable doubles its last consonant: "sit" gives "sitting".
    elif not re.search(r"[aeiouy].*ing$", verb):  # "feeding" has the form already, but "swing" has not.
        verb = re.sub(r"(?<=[^e])e$", "", verb) + "ing"  # "ride" loses its silent e, but "see" keeps both.
    return " ".join([verb, *other_words])
