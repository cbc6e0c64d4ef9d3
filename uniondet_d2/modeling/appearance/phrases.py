"""The sentences that SigLIP compares a person's crop with."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...data.vocabularies.hico import HICO_CLASSES
from ...data.vocabularies.pairing import NO_INTERACTION
from ...data.vocabularies.vcoco import VCOCO_VOCABULARY
from ...structures import name_key

_OPENING = "a photo of a person"
_DETERMINERS = frozenset({"a", "an", "the", "some", "their", "his", "her", "someone", "somebody"})
# Verbs whose -ing form the usual spelling rules get wrong.
_IRREGULAR_GERUNDS = {"be": "being", "dye": "dyeing", "picnic": "picnicking", "control": "controlling"}

# Postures and smiles go with any activity, and SigLIP always prefers the activity's sentence to theirs. So they are
# compared only with what excludes them.
_POSTURES = {"standing": "standing", "sitting": "sitting", "lying": "lying down", "laying": "lying down"}
_PLACE_WORDS = frozenset({"at", "behind", "beside", "by", "down", "in", "near", "next", "on", "under", "up"})
_OTHER_POSTURES = ("kneeling", "crouching")
_NOT_SMILING = ("with a serious face", "seen from behind", "looking down")

_NEEDING_AN_OBJECT = frozenset({"carrying", "holding", "pulling", "pushing", "riding", "using", "wearing"})


class Phrase(NamedTuple):
    """An action and perhaps its object, by name.

    Attributes:
        action: a name whose first word is the verb, such as "talk_on".
        object: empty for the action alone.

    Example:
        >>> Phrase("look through", "microscope").sentence
        'a photo of a person looking through a microscope'
    """

    action: str
    object: str = ""

    @property
    def sentence(self) -> str:
        """The caption of a photo that shows it."""
        return _caption(self._predicate)

    @property
    def _predicate(self) -> str:
        doing = "near" if name_key(self.action) == NO_INTERACTION else gerund(self.action)
        return f"{doing} {_with_article(self.object)}"

    @property
    def posture(self) -> str:
        """Whether it says "standing", "sitting" or "lying down", as "sit on" does; empty if it says none of them."""
        verb, *other_words = self._predicate.split()
        # To lay bricks is no posture.
        return _POSTURES.get(verb, "") if not other_words or other_words[0] in _PLACE_WORDS else ""

    @property
    def needs_object(self) -> bool:
        """Whether the action says little without an object, as "ride" does and "drink" does not."""
        return gerund(self.action) in _NEEDING_AN_OBJECT

    @property
    def own_rivals(self) -> list[str]:
        """The only sentences that it must beat; empty if it must beat `general_rivals`."""
        verb, *other_words = self._predicate.split()
        if self.posture and other_words in ([], ["up"], ["down"]):
            endings = sorted({*_POSTURES.values(), *_OTHER_POSTURES} - {self.posture})
        elif verb == "smiling" and not other_words:
            endings = list(_NOT_SMILING)
        elif verb == "wearing" and other_words:
            endings = [" ".join(["without", *other_words]), ""]
        else:
            endings = []
        return [_caption(ending) for ending in endings]


@cache
def general_rivals() -> tuple[str, ...]:
    """Return sentences for whatever else a person may be doing: HICO-DET's classes, V-COCO's, and rivals.txt."""
    phrases = [*(Phrase(*names) for names in HICO_CLASSES), *map(Phrase, VCOCO_VOCABULARY.actions)]
    lines = Path(__file__).with_name("rivals.txt").read_text().splitlines()
    listed = [_caption(line) for line in lines if line and not line.startswith("#")]
    return tuple(dict.fromkeys([*(phrase.sentence for phrase in phrases), *listed]))


def gerund(action: str) -> str:
    """Put an English action into its -ing form, by the usual spelling rules.

    Args:
        action: a name whose first word is the verb, such as "talk_on_phone".

    Returns:
        Lower-case words with spaces between them, such as "talking on phone".
    """
    verb, *other_words = _words(action) or [""]
    if verb in _IRREGULAR_GERUNDS:
        verb = _IRREGULAR_GERUNDS[verb]
    elif verb.endswith("ie"):
        verb = f"{verb[:-2]}ying"  # "tie" gives "tying".
    elif re.fullmatch(r"(?:[^aeiou]|qu)*[aeiou][^aeiouwxy]", verb):
        verb = f"{verb}{verb[-1]}ing"  # One short syllable doubles its last consonant: "sit" gives "sitting".
    elif not re.search(r"[aeiouy].*ing$", verb):  # "feeding" has the form already, but "swing" has not.
        verb = re.sub(r"(?<=[^eo])e$", "", verb) + "ing"  # "ride" loses its silent e, but "see" and "canoe" keep it.
    return " ".join([verb, *other_words])


def _with_article(name: str) -> str:
    """Put "a" or "an" before the name of an object, unless that is empty, is a plural or has such a word already."""
    words = _words(name)
    is_plural = bool(words) and bool(re.search(r"[^su]s$", words[-1]))
    if words and not is_plural and words[0] not in _DETERMINERS:
        words.insert(0, "an" if words[0][0] in "aeiou" else "a")
    return " ".join(words)


def _words(name: str) -> list[str]:
    return name_key(name).replace("_", " ").split()


def _caption(ending: str) -> str:
    return f"{_OPENING} {ending}".strip()
