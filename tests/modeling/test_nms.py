import pytest
import torch
from torchvision.ops import batched_nms

from uniondet_d2.modeling.nms import suppress_by_matrix, suppress_greedily


@pytest.mark.parametrize("suppress", [suppress_greedily, suppress_by_matrix])
def test_nms_equals_torchvision(suppress):
    torch.manual_seed(0)
    boxes, scores, classes = (
        torch.rand(3, 300, 2, 2).cumsum(2).flatten(2),
        torch.rand(3, 300),
        torch.randint(3, (3, 300)),
    )
    for photo, survivors in enumerate(suppress(boxes, scores, classes, 0.5)):
        assert set(survivors.nonzero()[:, 0].tolist()) == set(
            batched_nms(boxes[photo], scores[photo], classes[photo], 0.5).tolist()
        )
