"""Looking at a person with SigLIP, an image-text model.

- siglip.py: SigLIP's image encoder and text encoder.
- person_encoder.py: which people are looked at, and their crops.
- phrases.py: the sentence for each action and object, and the rival sentences that it must beat (with rivals.txt).
- sentences.py: the embeddings of sentences, from the package, the cache or the text encoder.
- evidence.py: by how much a crop fits each phrase better than its rivals.

scoring/siglip/ turns that evidence into scores. In shapes, F counts the phrases and E is the length of an embedding.
"""
