"""The grouping of interaction points against the sports paper's Algorithm 2."""

from math import sqrt

import torch

from uniondet_d2.modeling import (
    Regions,
)
from uniondet_d2.modeling.scoring.grouping import group_points


def test_grouping_agrees_with_algorithm_2_in_loops():
    generator = torch.Generator().manual_seed(0)
    people, objects, boxes = (
        torch.rand(1, n, 2, 2, generator=generator).cumsum(2).flatten(2) * 150 for n in (4, 6, 30)
    )
    scores = torch.rand(1, 30, 1, generator=generator) * torch.eye(2).repeat(15, 1)
    expected = torch.zeros(4, 6, 2)
    for p, person in enumerate(people[0].tolist()):
        for o, target in enumerate(objects[0].tolist()):
            xs, ys = (sorted((box[a] + box[a + 2]) / 2 for box in (person, target)) for a in (0, 1))
            for box, score in zip(boxes[0].tolist(), scores[0], strict=True):
                touches = all(min(box[a + 2], b[a + 2]) > max(box[a], b[a]) for b in (person, target) for a in (0, 1))
                far = max(
                    sqrt((box[2 * i] - xs[i]) ** 2 + (box[2 * j + 1] - ys[j]) ** 2) for i in (0, 1) for j in (0, 1)
                )
                if touches and far < 80:
                    expected[p, o] = torch.maximum(expected[p, o], score)
    assert 0 < expected.count_nonzero() < expected.numel()
    torch.testing.assert_close(group_points(people, objects, Regions(boxes, scores, None, 1), 80)[0], expected)
