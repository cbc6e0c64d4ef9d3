"""Running an exported ONNX file behind the same call as a `UnionDet`."""

import os
from functools import partial
from typing import Any

import onnxruntime
import torch

from ..errors import UserError
from ..structures import Vocabulary
from ..structures.network_output import NetworkOutput, to_result
from .onnx_graphs import ProcessSession, open_session, session_options

OUTPUTS_BY_VERSION = {1: NetworkOutput._fields[:5], 2: NetworkOutput._fields[:6]}
"""The names of an exported file's outputs in each format. A file with a higher version is refused."""
INPUT_NAME = "photo"
"""The name of its only input."""


class OnnxModel:
    """A model that `uniondet export` wrote. It runs in ONNX Runtime on the CPU, with as many threads as torch uses.

    Args:
        path: the .onnx file.
        score_thresh: the lowest score of an interaction that is kept. A negative value stands for the threshold
            that the model was exported with.

    Attributes:
        vocabulary: the model's objects, actions and roles, from the file's metadata.
        score_thresh: the threshold in use.
        device: always the CPU.

    Raises:
        UserError: if the file is not ONNX, was not exported by this package, or is from a newer release.
    """

    device = torch.device("cpu")

    def __init__(self, path: str, score_thresh: float) -> None:
        try:
            self._session = ProcessSession(partial(_open, os.path.abspath(path)))
            metadata = self._session.get().get_modelmeta().custom_metadata_map
        except Exception as error:  # ONNX Runtime's errors share no closer base class.
            raise UserError(f"{path} is not a readable ONNX file ({type(error).__name__})") from error

        if "vocabulary" not in metadata:
            raise UserError(f"{path} was not written by `uniondet export`")
        if int(metadata["format_version"]) > max(OUTPUTS_BY_VERSION):
            raise UserError(f"{path} is from a newer release: upgrade uniondet_d2")
        self.vocabulary = Vocabulary.from_json(metadata["vocabulary"])
        self.score_thresh = score_thresh if score_thresh >= 0 else float(metadata["score_threshold"])

    def __call__(self, batched_inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Find the interactions in some photos, one after the other.

        Args:
            batched_inputs: for each photo, a dict whose "image" is a (3, H, W) BGR tensor of values from 0 to 255.
                Unlike `UnionDet`, this ignores "height" and "width": the boxes refer to the image as it is given.

        Returns:
            For each photo, a dict with "instances" and "interactions".
        """
        results = []
        for entry in batched_inputs:
            photo = entry["image"].permute(1, 2, 0).to("cpu", torch.uint8).contiguous().numpy()
            arrays = self._session.get().run(None, {INPUT_NAME: photo})
            output = NetworkOutput(*map(torch.from_numpy, arrays))
            results.append(to_result(output, self.vocabulary, photo.shape[:2], self.score_thresh))
        return results


def _open(path: str) -> onnxruntime.InferenceSession:
    return open_session(path, session_options())
