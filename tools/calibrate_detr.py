"""Measure the ranges of DETR's feature maps, which the package ships so that the int8 engine needs no photos."""

import argparse
from pathlib import Path

import torch

from uniondet_d2 import get_config
from uniondet_d2.config.loading import ONE_PASS_CONFIG
from uniondet_d2.data.file_search import find_photos
from uniondet_d2.data.photos import read_photo
from uniondet_d2.inference.loading import load_model
from uniondet_d2.runtime.int8 import write_calibration
from uniondet_d2.structures.input_size import resize_image

CALIBRATION_PHOTOS = 64


def calibrate(folder: Path, target: Path) -> None:
    """Write DETR's calibration.

    Args:
        folder: everyday photos, over which `CALIBRATION_PHOTOS` are spread.
        target: the file to write. An earlier one is replaced.
    """
    model = load_model(get_config(ONE_PASS_CONFIG, {"MODEL.DEVICE": "cpu"}))
    detector = model.network.detector
    paths = find_photos([folder])
    images = []
    for path in paths[:: max(1, len(paths) // CALIBRATION_PHOTOS)][:CALIBRATION_PHOTOS]:
        image = torch.from_numpy(read_photo(path)).permute(2, 0, 1)
        images.append(detector.batch([resize_image(image, model.input_size(*image.shape[1:]))]))
    write_calibration(detector.detr, images, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("target", type=Path)
    args = parser.parse_args()
    calibrate(args.folder, args.target)
