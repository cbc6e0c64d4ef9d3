"""The names and other fixed facts of the public data sets, so that they are known without any file.

- `hico`: HICO-DET's vocabulary, its 600 classes, which of them are rare, and its test photos without pairs.
- `vcoco`: V-COCO's vocabulary.
"""
