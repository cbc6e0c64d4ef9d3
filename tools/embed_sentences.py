"""Embed the sentences of V-COCO's and HICO-DET's classes and of their rivals, which the package ships."""

from uniondet_d2 import get_config
from uniondet_d2.data import VCOCO_VOCABULARY
from uniondet_d2.data.vocabularies.hico import HICO_CLASSES
from uniondet_d2.modeling.appearance.phrases import Phrase, general_rivals
from uniondet_d2.modeling.appearance.sentences import SHIPPED_EMBEDDINGS, SentenceEncoder

if __name__ == "__main__":
    phrases = [*map(Phrase, VCOCO_VOCABULARY.actions), *(Phrase(*names) for names in HICO_CLASSES)]
    own_rivals = [sentence for phrase in phrases for sentence in phrase.own_rivals]
    # The classes' own sentences are among the general rivals.
    SentenceEncoder(get_config()).save(list(dict.fromkeys([*general_rivals(), *own_rivals])), SHIPPED_EMBEDDINGS)
