"""Turning the heavy layers of an ONNX file into int8, with ONNX Runtime's quantiser.

Convolutions are quantised statically: the range of each feature map is measured beforehand, so that the maps stay in
int8 from one layer to the next. The transformers' linear layers measure their input's range as they run.
"""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization.quant_utils import add_pre_process_metadata

from .onnx_graphs import open_session, session_options

Ranges = Mapping[str, Sequence[float]]
"""The lowest and the highest value of each feature map, by the map's name in the graph."""
NodeFilter = Callable[[str], bool]
"""Judges a node by its name, which holds those of the modules that it was traced in: "/encoder.0/fc1/MatMul"."""

_OPERATORS_BETWEEN_CONVOLUTIONS = ("Add", "Relu", "MaxPool")
# With weights of the full 8 bits, the sums overflow on CPUs without VNNI.
_WEIGHT_FORMAT = {"per_channel": True, "reduce_range": True}
# GELU's outputs never fall further below 0 than this, so no token needs a smaller scale.
_GELU_DEPTH = 0.17


def fold_norms(file: Path) -> None:
    """Fold the batch norms of a traced `file` into its convolutions, in place. The other functions here need that."""
    folded = file.with_suffix(".folded.onnx")
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(folded)
    open_session(file, options)  # Opening it writes the folded file.
    folded.replace(file)


def measure_ranges(file: Path, inputs: Iterable[np.ndarray]) -> Ranges:
    """Measure the values that the convolutions read and write.

    Args:
        file: a model with one input.
        inputs: typical values of that input. At least one is needed.

    Returns:
        For each feature map, the mean of its extremes over the inputs. One unusual photo hardly stretches that.
    """
    model = onnx.load(file)
    weights = {weight.name for weight in model.graph.initializer}
    nodes = _convolutional_nodes(model.graph)
    names = sorted({name for node in nodes for name in (*node.input, *node.output)} - weights)
    del model.graph.output[:]
    for name, operator in itertools.product(names, ("ReduceMin", "ReduceMax")):
        model.graph.node.append(helper.make_node(operator, [name], [f"{name}/{operator}"], keepdims=0))
        model.graph.output.append(helper.make_empty_tensor_value_info(f"{name}/{operator}"))
    session = open_session(model.SerializeToString(), session_options())
    extremes = [session.run(None, {model.graph.input[0].name: value}) for value in inputs]
    return dict(zip(names, np.mean(extremes, axis=0).reshape(-1, 2).tolist(), strict=True))


def quantize_convolutions(file: Path, is_chosen: NodeFilter, ranges: Ranges, example: np.ndarray) -> None:
    """Quantise the convolutions of a file, in place.

    Args:
        file: a model with one input.
        is_chosen: which nodes are changed.
        ranges: from `measure_ranges`. A convolution that they do not cover stays in 32 bits.
        example: any value of the input. The quantiser insists on running the model, though `ranges` overrule it.
    """
    model = _load_folded(file)
    nodes = [node for node in _convolutional_nodes(model.graph) if is_chosen(node.name) and node.output[0] in ranges]
    if not nodes:
        return  # To the quantiser, an empty list would mean every node.
    maps = {name for node in nodes for name in (*node.input, *node.output)} & ranges.keys()
    overrides = {name: [{"rmin": np.float32(ranges[name][0]), "rmax": np.float32(ranges[name][1])}] for name in maps}
    quantization.quantize_static(
        model,
        file,
        _Inputs([{model.graph.input[0].name: example}]),
        op_types_to_quantize=["Conv", *_OPERATORS_BETWEEN_CONVOLUTIONS],
        nodes_to_quantize=[node.name for node in nodes],
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"TensorQuantOverrides": overrides},
        **_WEIGHT_FORMAT,
    )


def quantize_linear_layers(file: Path, is_chosen: NodeFilter) -> None:
    """Quantise the products with weights, in place.

    Args:
        file: a model.
        is_chosen: which nodes are changed.
    """
    model = _load_folded(file)
    weights = {weight.name for weight in model.graph.initializer}
    products = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in weights]
    names = [node.name for node in products if is_chosen(node.name)]
    if names:
        _scale_tokens_after_gelu(model.graph, set(names))
        quantization.quantize_dynamic(model, file, ["MatMul"], nodes_to_quantize=names, **_WEIGHT_FORMAT)


def _load_folded(file: Path) -> onnx.ModelProto:
    model = onnx.load(file)
    add_pre_process_metadata(model)  # Without this mark, the quantiser asks for the folding that has been done.
    return model


def _convolutional_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The convolutions, and the nodes that only pass their results on, so that feature maps stay in int8."""
    nodes = []
    feature_maps: set[str] = set()
    for node in graph.node:
        passes_maps_on = node.op_type in _OPERATORS_BETWEEN_CONVOLUTIONS and feature_maps.issuperset(node.input)
        if node.op_type == "Conv" or passes_maps_on:
            nodes.append(node)
            feature_maps.update(node.output)
    return nodes


def _scale_tokens_after_gelu(graph: onnx.GraphProto, products: set[str]) -> None:
    """Divide each token by its peak before those of the `products` that read a GELU, and multiply it back after.

    A few of SigLIP's tokens have huge values there, and one range for all tokens would leave the rest few levels.
    This halves the error of its embeddings.
    """
    activations = {node.output[0] for node in graph.node if node.op_type == "Gelu"}
    if not activations:
        return
    graph.initializer.append(numpy_helper.from_array(np.array([-1]), "last_axis"))
    graph.initializer.append(numpy_helper.from_array(np.array(_GELU_DEPTH, np.float32), "gelu_depth"))
    nodes = []
    for node in graph.node:
        if node.name not in products or node.input[0] not in activations:
            nodes.append(node)
            continue
        tokens, weight = node.input
        peak, scale, scaled, product = (f"{node.name}/{step}" for step in ("peak", "scale", "scaled", "product"))
        nodes += [
            helper.make_node("ReduceMax", [tokens, "last_axis"], [peak]),
            helper.make_node("Max", [peak, "gelu_depth"], [scale]),
            helper.make_node("Div", [tokens, scale], [scaled]),
            helper.make_node("MatMul", [scaled, weight], [product], node.name),
            helper.make_node("Mul", [product, scale], node.output),
        ]
    del graph.node[:]
    graph.node.extend(nodes)


class _Inputs(quantization.CalibrationDataReader):
    """Hands a list of `inputs` to the quantiser."""

    def __init__(self, inputs: list[dict[str, np.ndarray]]) -> None:
        self._inputs = iter(inputs)

    def get_next(self) -> dict[str, np.ndarray] | None:
        """Return the next input, or None after the last."""
        return next(self._inputs, None)
