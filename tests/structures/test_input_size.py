import numpy as np
import torch
from detectron2.data import transforms as T

from uniondet_d2.structures.input_size import InputSize, resize_image


def test_resizing_agrees_with_detectron2():
    rng = np.random.default_rng(0)
    for height, width in rng.integers(20, 300, (20, 2)).tolist():
        photo = rng.integers(0, 256, (height, width, 3), dtype=np.uint8)
        stock = T.ResizeShortestEdge(96, 160).get_transform(photo).apply_image(photo)
        ours = resize_image(torch.from_numpy(photo).permute(2, 0, 1), InputSize(96, 160)(height, width))
        assert np.abs(ours.permute(1, 2, 0).numpy().astype(int) - stock).max() <= 2


def test_sizes_fall_into_few_buckets_in_python_and_in_tensors():
    input_size = InputSize(512, 896, 64)
    assert input_size(480, 640) == (512, 704)
    assert input_size(1, 5000) == (64, 896)

    photo_sizes = np.random.default_rng(0).integers(1, 9000, (500, 2)).tolist()
    in_python = [input_size(height, width) for height, width in photo_sizes]
    in_tensors = [tuple(input_size.of_tensor(torch.tensor(size)).tolist()) for size in photo_sizes]
    assert len(set(in_python)) <= 27
    assert in_tensors == in_python
