"""The results.json of CDN and GEN-VLKT: PPDM-style predictions for HICO-DET, as a Python literal in a JSON string."""

import re
from typing import Any

import orjson

from ...data.dataset import PpdmIds
from ...data.vocabularies.hico import HICO_VOCABULARY
from ...errors import UserError

CDN_IDS = PpdmIds(
    verbs={index: (action, None) for index, action in enumerate(HICO_VOCABULARY.actions)},
    objects=dict(enumerate(HICO_VOCABULARY.objects)),
)
"""Both count from 0, and the objects have no gaps."""

# From NumPy 2 on, a number prints as np.float32(0.5).
_NUMPY_NUMBER = re.compile(r"np\.\w+\(([^()]*)\)")
_TRUTH_START = ", 'gts': "


def cdn_entries(literal: str) -> list[dict[str, Any]]:
    """Parse the predictions, without running anything.

    Python's own `literal_eval` would take gigabytes for a whole test set, so the text is turned into JSON.

    Args:
        literal: the string that the file holds: a dict with "preds" and "gts".

    Returns:
        The entries of "preds", each with a "file_name".

    Raises:
        UserError: if it is no such literal.
    """
    predictions, truth_start, _ = literal.partition(_TRUTH_START)
    text = _NUMPY_NUMBER.sub(r"\1", predictions + "}" if truth_start else predictions)
    try:
        entries = orjson.loads(text.replace("'", '"'))["preds"]
    except orjson.JSONDecodeError as error:
        raise UserError(f"its string is not a dict of plain lists and numbers, as CDN writes ({error.msg})") from None
    if any("filename" not in entry for entry in entries):
        raise UserError('its predictions have no "filename", so nothing tells which photo each belongs to')
    return [{"file_name": entry["filename"], **entry} for entry in entries]
