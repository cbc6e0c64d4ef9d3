"""The labelled people of a data set as the detector and SigLIP see them, for fitting what reads SigLIP's embeddings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..data import HoiMapper
from ..data.records import Record
from ..modeling import UnionDet
from ..modeling.scoring.learned.scorer import labelled_people
from ..progress import progress_bar
from ..structures import Vocabulary
from ..structures.ground_truth import GroundTruth
from ..structures.tensors import Detections, take


class SeenPeople(NamedTuple):
    """The P labelled people of one photo whom the detector found and SigLIP looked at. It is a batch of one.

    Attributes:
        detections: all of the photo's.
        people: (1, P) indices into the detections.
        embeddings: (1, P, E) of their crops.
        truth: the photo's labels, in the vocabulary of its data set.
        true_people: (1, P) their indices into its boxes.
    """

    detections: Detections
    people: Tensor
    embeddings: Tensor
    truth: GroundTruth
    true_people: Tensor


@torch.no_grad()
def seen_people(model: UnionDet, records: Sequence[Record], vocabulary: Vocabulary) -> Iterator[SeenPeople]:
    """Run the detector and SigLIP on labelled photos, through the feature cache.

    Args:
        model: in evaluation mode, with a scorer that looks at people.
        records: the photos.
        vocabulary: what the records' indices refer to. It need not be the model's.

    Yields:
        The people of each photo that has any.
    """
    mapper = HoiMapper(vocabulary=vocabulary, sizes=[model.input_size])
    person = model.network.person
    runtime = model.runtime
    with progress_bar("Looking at the people", len(records), "photo") as progress:
        for record in records:
            progress.update()
            sample = mapper(record)
            images = [sample["image"]]
            sizes = model.sizes_of(images)
            detections = runtime.network.detector.detect(runtime.frozen_features(images), sizes)

            truth = GroundTruth.cat([sample["truth"]], model.device)
            # Matching needs the same class index for "person" on both sides, and no other class.
            comparable = truth._replace(classes=torch.where(truth.classes == vocabulary.person, person, -1))
            matches = comparable.best_matches(detections, person)
            people, is_real = labelled_people(comparable, matches, person)
            look = runtime.cached_look(images, sizes)
            assert look is not None
            embeddings, seen = look(take(detections.boxes, people), is_real)
            if seen.any():
                people = people[seen][None]
                yield SeenPeople(detections, people, embeddings[seen][None], truth, take(matches, people))
