"""The labeller: a slow teacher model that turns plain photos into a model-labelled data set.

A frozen detector finds the people and objects. SigLIP, an image-text model, compares a crop of each person with
prompts such as "a photo of a person riding a horse". A scorer turns those comparisons into probabilities.

- label.py: `label_photos`, the resumable job behind `uniondet label`. Start here.
- actions.py: reading a typed list of actions.
- teacher.py: `Teacher`, which puts the parts below together and labels one photo.
- siglip.py: SigLIP's embeddings of crops and of prompts.
- prompts.py: the wording of the prompts.
- features.py: what the detector and SigLIP find for each person.
- zero_shot.py: the scorer that needs no labels.
- linear_probe.py: the scorer that is fitted on labels.
- annotations.py: from a scorer's probabilities to the annotations of a record.
- rows.py: selecting and joining the rows of named tuples of tensors.

In shapes, P counts the people to label in a photo, N its detections, A the actions and R the roles. D is the size of
SigLIP's embeddings.
"""
