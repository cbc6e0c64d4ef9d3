import torch

from uniondet_d2.labelling.siglip import context_box


def test_a_crop_widens_a_thin_box_and_stays_in_the_photo():
    assert context_box(torch.tensor([20.0, 100, 40, 200]), 210, 500) == (0, 85, 79, 210)
