"""A typed list of actions as a vocabulary, and actions as sentences for SigLIP."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import UserError
from ..structures import Role, Vocabulary, name_key
from ..structures.coco import COCO_OBJECTS

MAX_ACTIONS = 1000


def read_actions(items: Iterable[str]) -> Vocabulary:
    """Each item is a text file or the text itself: "ride: bicycle, horse; hold: any; wave".

    Lines or semicolons part the actions. One without a colon takes no object.
    """
    objects = {name_key(name): name for name in COCO_OBJECTS}
    actions: dict[str, str] = {}
    takes: dict[str, list[str]] = {}
    for entry in filter(None, (part.strip() for item in items for part in re.split(r"[;\r\n]", _text(item)))):
        action, colon, rest = (part.strip() for part in entry.partition(":"))
        if not action or "," in action or ":" in rest or (colon and not rest.strip(", ")):
            raise UserError(f'cannot read the action {entry!r}; write "ride: bicycle, horse; hold: any; wave"')
        actions.setdefault(name_key(action), " ".join(action.split()))
        for key in filter(None, map(name_key, rest.split(","))):
            if key not in objects and key != "any":
                guesses = difflib.get_close_matches(key, objects, n=1)
                hint = f"did you mean {objects[guesses[0]]!r}?" if guesses else "it knows COCO's 80 classes"
                raise UserError(f"the labeller's detector cannot find {key!r} in {entry!r}; {hint}")
            takes.setdefault(name_key(action), []).append(key)
    if not takes:
        raise UserError('no action takes an object; write them as "ride: bicycle, horse"')
    if len(actions) > MAX_ACTIONS:
        raise UserError(f"{len(actions):,} actions are over the limit of {MAX_ACTIONS:,}")
    roles = (
        Role(name, objects=() if "any" in takes[key] else tuple(objects[k] for k in dict.fromkeys(takes[key])))
        for key, name in actions.items()
        if key in takes
    )
    return Vocabulary(COCO_OBJECTS, tuple(actions.values()), tuple(roles))


def _text(item: str) -> str:
    if not (os.path.isfile(item) or item.lower().endswith(".txt")):
        return item
    try:
        return Path(item).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{item} is not UTF-8 text; save it so") from None


def gerund(action: str) -> str:
    """ "talk_on_phone" gives "talking on phone"."""
    verb, *rest = name_key(action).split("_")
    if verb.endswith("ie"):
        verb = f"{verb[:-2]}ying"
    elif re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", verb):
        verb = f"{verb}{verb[-1]}ing"
    elif not re.search(r"[aeiouy].*ing$", verb):
        verb = re.sub(r"(?<=[^e])e$", "", verb) + "ing"
    return " ".join([verb, *rest])


def prompts(action: str | None = None, target: str | None = None) -> tuple[str, ...]:
    """Sentences for a person who does `action` to `target`. Without the action they are its neutral foil."""
    thing = "" if target is None else f" a {name_key(target).replace('_', ' ')}"
    if action is None:
        return (f"a photo of a person near{thing}.",) if thing else ("a photo of a person.",)
    if thing:
        return (f"a photo of a person {gerund(action)}{thing}.",)
    return f"a photo of a person {gerund(action)}.", f"someone is {gerund(action)}"
