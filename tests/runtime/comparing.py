import torch
from scipy.optimize import linear_sum_assignment


def assert_same(found, expected, tolerance=1e-3):
    """Both outputs hold the same detections and triplets. Scores may differ by `tolerance`, boxes by 50 times it."""
    assert len(expected["interactions"]) > 0
    for describe in (_detections, _triplets):
        ours = describe(found)
        theirs = describe(expected)
        assert ours.shape == theirs.shape
        # Rows of nearly equal score may swap places, so each is compared with its nearest counterpart.
        distances = torch.cdist(ours, theirs, p=torch.inf)
        assert distances[linear_sum_assignment(distances)].max() < tolerance
    torch.testing.assert_close(found["interactions"].scores, expected["interactions"].scores, atol=tolerance, rtol=0)


def _detections(output):
    instances = output["instances"]
    return torch.column_stack([instances.scores, instances.pred_classes, instances.pred_boxes.tensor / 50])


def _triplets(output):
    rows = output["interactions"]
    boxes = [rows.person_boxes.tensor / 50, rows.object_boxes.tensor / 50]
    return torch.column_stack([rows.scores, rows.actions, rows.roles, rows.object_classes, *boxes])
