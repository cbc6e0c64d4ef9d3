import torch
from torch import nn

from uniondet_d2.modeling.appearance.person_encoder import PersonEncoder, context_boxes
from uniondet_d2.modeling.appearance.siglip import EncoderSizes


class MeanColor(nn.Module):
    sizes = EncoderSizes(hidden_size=3, image_size=8)
    crop_count = 0

    def forward(self, crops):
        self.crop_count += len(crops)
        return crops.mean((2, 3))


def test_a_crop_widens_a_thin_box_and_stays_in_the_photo():
    crop = context_boxes(torch.tensor([[[20.0, 100, 40, 200]]]), torch.tensor([[500.0, 210]]))
    torch.testing.assert_close(crop, torch.tensor([[[0, 85, 78.75, 210]]]))


def look(sides, confidences, max_people):
    """Two photos with a row of square people, each on a patch whose grey value tells the photo and the place."""
    pixels = (torch.arange(1, len(sides) + 1).repeat_interleave(200) + torch.tensor([[0], [10]])).float()
    pixels = pixels[:, None, None].expand(-1, 3, 200, -1)
    centers = torch.tensor([[200.0 * place + 100, 100] for place in range(len(sides))])
    half_sides = torch.tensor(sides)[:, None] / 2
    boxes = torch.cat([centers - half_sides, centers + half_sides], dim=1).expand(2, -1, -1)
    encoder = PersonEncoder(siglip=MeanColor(), max_people=max_people, min_size=48)
    appearance = encoder(pixels, torch.tensor([[200.0 * len(sides), 200]] * 2), boxes, torch.tensor(confidences))
    assert torch.equal(appearance.seen, appearance.embeddings[..., 0] > 0)
    return appearance.embeddings[..., 0].tolist(), encoder.siglip.crop_count


def test_only_the_most_prominent_people_cost_a_pass_and_each_gets_their_own_embedding():
    sides = [50, 40, 120, 90, 100]
    confidences = [[1, 1, 0.2, 1, 1], [1, 1, 0, 0, 0]]
    assert look(sides, confidences, max_people=2) == ([[0, 0, 0, 4, 5], [11, 0, 0, 0, 0]], 3)
    assert look(sides, confidences, max_people=9) == ([[1, 0, 0, 4, 5], [11, 0, 0, 0, 0]], 4)


def test_a_photo_without_people_costs_nothing():
    assert look([100], [[0.0], [0.0]], max_people=2) == ([[0], [0]], 0)
