"""Running an exported model behind the same call as a `UnionDet`."""

from typing import Any

import onnxruntime
import torch

from ..errors import UserError
from ..structures import Vocabulary
from ..structures.network_output import NetworkOutput, to_result

FORMAT_VERSION = 1


class OnnxModel:
    """Runs on the CPU, with as many threads as torch uses."""

    device = torch.device("cpu")

    def __init__(self, path: str, score_thresh: float) -> None:
        """A negative `score_thresh` stands for the one that the model was exported with."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
        options.enable_mem_pattern = False  # It keeps a plan for every photo size.
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no closer base class.
            raise UserError(f"{path} is not a readable ONNX file ({type(error).__name__})") from error
        properties = self._session.get_modelmeta().custom_metadata_map
        if "vocabulary" not in properties:
            raise UserError(f"{path} was not written by `uniondet export`")
        if int(properties["format_version"]) > FORMAT_VERSION:
            raise UserError(f"{path} is from a newer release: upgrade uniondet_d2")
        self.vocabulary = Vocabulary.from_json(properties["vocabulary"])
        self.score_thresh = score_thresh if score_thresh >= 0 else float(properties["score_threshold"])

    def __call__(self, batched_inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        results = []
        for entry in batched_inputs:
            photo = entry["image"].permute(1, 2, 0).to("cpu", torch.uint8).contiguous().numpy()
            triplets = NetworkOutput(*map(torch.from_numpy, self._session.run(None, {"photo": photo})))
            results.append(to_result(triplets, self.vocabulary, photo.shape[:2], self.score_thresh))
        return results
