"""What the ids in PPDM-style files stand for. The files themselves do not say."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...errors import UserError
from ...structures import name_key
from ...structures.coco import COCO_IDS
from ..dataset import PpdmIds
from ..vocabularies.hico import HICO_VOCABULARY
from ..vocabularies.vcoco import VCOCO_VOCABULARY

_COCO_NAME_BY_ID = {coco_id: name for name, coco_id in COCO_IDS.items()}
# PPDM's V-COCO files number the verbs as iCAN does. Each is an action, or an action and one of its roles.
_ICAN_VERBS = """
surf/instr ski/instr cut/instr walk cut/obj ride/instr talk_on_phone/instr kick/obj work_on_computer/instr eat/obj
sit/instr jump/instr lay/instr drink/instr carry/obj throw/obj eat/instr smile look/obj hit/instr hit/obj
snowboard/instr run point/instr read/obj hold/obj skateboard/instr stand catch/obj
"""
_HOIA_VERBS = "smoke call play_phone eat drink ride hold kick read play_computer"
_HOIA_OBJECTS = "person mobile_phone cigarette drink food bike motorbike horse sports_ball computer document"


def _number_verbs(names: Iterable[str], first_id: int) -> dict[int, tuple[str, str | None]]:
    """Give rising ids to verbs that are named like "walk" or "cut/obj"."""
    verbs = {}
    for verb_id, name in enumerate(names, start=first_id):
        action, _, role = name.partition("/")
        verbs[verb_id] = (action, role or None)
    return verbs


def _qpic_vcoco_verbs() -> dict[int, tuple[str, str | None]]:
    """V-COCO's actions in their official order, from 0, with an id for each role and one for an action without any."""
    verbs: list[tuple[str, str | None]] = []
    for action, roles in zip(VCOCO_VOCABULARY.actions, VCOCO_VOCABULARY.roles_of, strict=True):
        if not roles:
            verbs.append((action, None))
        for role in roles:
            verbs.append((action, VCOCO_VOCABULARY.roles[role].name))
    return dict(enumerate(verbs))


VERB_ORDERS = {
    "hico": PpdmIds(_number_verbs(HICO_VOCABULARY.actions, first_id=1), _COCO_NAME_BY_ID),
    "vcoco_qpic": PpdmIds(_qpic_vcoco_verbs(), _COCO_NAME_BY_ID),
    "vcoco_ppdm": PpdmIds(_number_verbs(_ICAN_VERBS.split(), first_id=0), _COCO_NAME_BY_ID),
    "hoia": PpdmIds(_number_verbs(_HOIA_VERBS.split(), first_id=1), dict(enumerate(_HOIA_OBJECTS.split(), start=1))),
}
"""The ids of the published files, by the name that users give as `verb_order`."""

ORDER_NAMES = ", ".join(VERB_ORDERS)
"""Those names, for error messages."""


def ppdm_ids(verb_order: str | Mapping[Any, str], objects: str | Mapping[Any, str] | None = None) -> PpdmIds:
    """Turn a user's settings into the names behind a file's ids.

    Args:
        verb_order: a name in `VERB_ORDERS`, or the user's own table from verb id to action name. Ids may be text.
        objects: with a table of verbs, "coco" (ids 1 to 90) or a table from category id to name. Otherwise None.

    Returns:
        The entry of `VERB_ORDERS` itself, or the user's tables with whole numbers as ids.

    Raises:
        UserError: if a setting is none of these.
    """
    if isinstance(verb_order, str) and name_key(verb_order) in VERB_ORDERS:
        if objects is not None:
            raise UserError(f'the verb order {verb_order} has its own objects; leave "objects" out')
        return VERB_ORDERS[name_key(verb_order)]
    if not isinstance(verb_order, Mapping):
        raise UserError(f'the verb order must be {ORDER_NAMES} or a table like {{"1": "hold"}}, not {verb_order!r:.80}')
    if isinstance(objects, str) and name_key(objects) == "coco":
        objects = _COCO_NAME_BY_ID
    if not isinstance(objects, Mapping):
        raise UserError('set "objects" to "coco" (ids 1 to 90) or to a table like {"1": "person"}')
    return PpdmIds(
        verbs={int(verb_id): (action, None) for verb_id, action in verb_order.items()},
        objects={int(category_id): name for category_id, name in objects.items()},
    )


def look_up(table: Mapping[int, Any], number: Any, kind: str) -> Any:
    """Find what an id stands for.

    Args:
        table: the `verbs` or the `objects` of a `PpdmIds`.
        number: the id as parsed. Some published files hold ids as strings.
        kind: "verb" or "object", for the error.

    Returns:
        The table's entry.

    Raises:
        UserError: if the table has no such id.
    """
    number = int(number)
    if number not in table:
        raise UserError(f"unknown name: no {kind} has the id {number}; they run from {min(table)} to {max(table)}")
    return table[number]
