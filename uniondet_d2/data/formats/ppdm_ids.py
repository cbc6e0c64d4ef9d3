"""What the ids in PPDM-style files stand for. The files themselves do not say."""

from collections.abc import Mapping
from typing import Any

from ...errors import UserError
from ...structures import name_key
from ...structures.coco import COCO_IDS
from ..dataset import PpdmIds
from ..vocabularies.hico import HICO_VOCABULARY
from ..vocabularies.vcoco import VCOCO_VOCABULARY

_COCO = {coco_id: name for name, coco_id in COCO_IDS.items()}
_ICAN_VERBS = """
surf/instr ski/instr cut/instr walk cut/obj ride/instr talk_on_phone/instr kick/obj work_on_computer/instr eat/obj
sit/instr jump/instr lay/instr drink/instr carry/obj throw/obj eat/instr smile look/obj hit/instr hit/obj
snowboard/instr run point/instr read/obj hold/obj skateboard/instr stand catch/obj
"""
_HOIA_VERBS = "smoke call play_phone eat drink ride hold kick read play_computer"
_HOIA_OBJECTS = "person mobile_phone cigarette drink food bike motorbike horse sports_ball computer document"


def _numbered(names: str, first: int) -> dict[int, tuple[str, str | None]]:
    parts = (name.partition("/") for name in names.split())
    return {number: (action, role or None) for number, (action, _, role) in enumerate(parts, first)}


def _official_vcoco_order() -> dict[int, tuple[str, str | None]]:
    verbs = [
        (action, VCOCO_VOCABULARY.roles[role].name if role >= 0 else None)
        for action, roles in zip(VCOCO_VOCABULARY.actions, VCOCO_VOCABULARY.roles_of, strict=True)
        for role in roles or [-1]
    ]
    return dict(enumerate(verbs))


VERB_ORDERS = {
    "hico": PpdmIds(_numbered(" ".join(HICO_VOCABULARY.actions), 1), _COCO),
    "vcoco_qpic": PpdmIds(_official_vcoco_order(), _COCO),
    "vcoco_ppdm": PpdmIds(_numbered(_ICAN_VERBS, 0), _COCO),
    "hoia": PpdmIds(_numbered(_HOIA_VERBS, 1), dict(enumerate(_HOIA_OBJECTS.split(), 1))),
}
ORDER_NAMES = ", ".join(VERB_ORDERS)


def ppdm_ids(verb_order: str | Mapping[Any, str], objects: str | Mapping[Any, str] | None = None) -> PpdmIds:
    """A published order by its name, or the user's own tables from id to name."""
    if isinstance(verb_order, str) and name_key(verb_order) in VERB_ORDERS:
        if objects is not None:
            raise UserError(f'the verb order {verb_order} has its own objects; leave "objects" out')
        return VERB_ORDERS[name_key(verb_order)]
    if not isinstance(verb_order, Mapping):
        raise UserError(f'the verb order must be {ORDER_NAMES} or a table like {{"1": "hold"}}, not {verb_order!r:.80}')
    if isinstance(objects, str) and name_key(objects) == "coco":
        objects = _COCO
    if not isinstance(objects, Mapping):
        raise UserError('set "objects" to "coco" (ids 1 to 90) or to a table like {"1": "person"}')
    return PpdmIds({int(n): (verb, None) for n, verb in verb_order.items()}, {int(n): o for n, o in objects.items()})


def look_up(table: Mapping[int, Any], number: Any, kind: str) -> Any:
    """Some published files hold ids as strings."""
    if int(number) not in table:
        raise UserError(f"unknown name: no {kind} has the id {int(number)}; they run from {min(table)} to {max(table)}")
    return table[int(number)]
