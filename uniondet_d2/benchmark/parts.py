"""Timing parts of a model on their own, with inputs that are prepared before the clock starts."""

from collections.abc import Callable
from functools import partial

import torch

from ..modeling import UnionDet
from ..modeling.scoring.grouping import group_points
from ..runtime.graphs import capture_graph
from ..structures.input_size import resize_image
from ..structures.tensors import Regions
from .context import BenchmarkContext
from .timing import Timing, time_in_turns

# The interaction parts are quick and the detector before them is slow, so a few photos are each timed several times.
INTERACTION_PHOTOS = 3
INTERACTION_REPEATS = 7

# The made-up scene on which grouping is timed.
GROUPING_PEOPLE = 20
GROUPING_BOXES = 100
"""The number of objects, and also of interaction points."""
GROUPING_BOX_PIXELS = 400
"""The most that a box's top left corner lies from the origin on each axis, and also its largest side."""
GROUPING_MAX_DISTANCE = 80.0
"""The default of MODEL.UNIONDET.POINTS.MAX_DISTANCE, in pixels."""


@torch.no_grad()
def time_interaction_parts(context: BenchmarkContext, model: UnionDet, name: str) -> Timing:
    """Time all that a model adds to its detector: the interaction head, the scorer and the choice of rows.

    Args:
        context: gives the photos, whose real features and detections are the inputs.
        model: in evaluation mode.
        name: what the model is called in the table.

    Returns:
        One row, without a baseline.
    """
    network = model.runtime.network
    steps: list[Callable[[], object]] = []
    for photo in context.photos[:INTERACTION_PHOTOS]:
        image = resize_image(torch.from_numpy(photo).permute(2, 0, 1), model.input_size(*photo.shape[:2]))
        features = network.detector.extract(network.detector.batch([image]))
        detections = network.detector.detect(features, model.sizes_of([image]))
        steps.append(partial(network.interact, features, detections))

    # On a GPU these parts run within a CUDA graph, so they are timed as one. A graph does not keep its inputs alive,
    # which is why `steps` must stay as it is.
    timed_steps = steps
    if model.device.type == "cuda":
        timed_steps = [capture_graph(step)[0].replay for step in steps]

    work = f"{name}: its interaction parts alone"
    seconds = time_in_turns({work: lambda step: step()}, timed_steps * INTERACTION_REPEATS, warm_up=timed_steps)
    return Timing.from_seconds(work, seconds[work])


def time_grouping(context: BenchmarkContext, model: UnionDet) -> Timing:
    """Time the grouping of interaction points on a crowded scene of random boxes.

    Args:
        context: gives the number of runs.
        model: gives the device and the number of roles.

    Returns:
        One row, without a baseline.
    """
    # Each box starts as a random corner and a random size. The cumulative sum turns the size into the other corner.
    corners_and_sizes = torch.rand(3, 1, GROUPING_BOXES, 2, 2, device=model.device)
    people, objects, point_boxes = corners_and_sizes.cumsum(3).flatten(3) * GROUPING_BOX_PIXELS
    people = people[:, :GROUPING_PEOPLE]
    scores = torch.rand(1, GROUPING_BOXES, len(model.vocabulary.roles), device=model.device)
    # Grouping reads neither the features nor their stride, so those are placeholders.
    points = Regions(boxes=point_boxes, scores=scores, features=scores, stride=1)

    work = f"Grouping {GROUPING_PEOPLE} people, {GROUPING_BOXES} objects and {GROUPING_BOXES} points"
    (timing,) = context.time_on_photos(
        {work: lambda _photo: group_points(people, objects, points, GROUPING_MAX_DISTANCE)}
    )
    return timing
