"""Running a .tflite file on this machine."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tinypareto.deploy.integer_kernels import integer_kernel
from tinypareto.deploy.runtimes import HAS_MICRO, Int8, Runner, litert, micro
from tinypareto.deploy.tflite_writer import pack
from tinypareto.errors import UserError
from tinypareto.network.opgraph import Operator, OpGraph
from tinypareto.network.tflite_reader import read_tflite

# What the outputs equal bit for bit, and what `verify` holds them to.
EXACT_KERNELS = "tflite-micro" if HAS_MICRO else "LiteRT's reference kernels"

_BLOCK_BYTES = 16 * 1024**2  # of activations, for the samples that pass through the network together


def quantize_input(graph: OpGraph, x: NDArray[np.floating]) -> Int8:
    require_int8_ends(graph)
    steps = np.rint(np.asarray(x, np.float32) / np.float32(graph.input.scale))
    return np.clip(steps + graph.input.zero_point, -128, 127).astype(np.int8)


def dequantize_output(graph: OpGraph, outputs: NDArray[np.integer]) -> NDArray[np.float32]:
    return (outputs.astype(np.float32) - graph.output.zero_point) * np.float32(graph.output.scale)


def run_float(model: bytes, x: NDArray[np.floating]) -> NDArray[np.float32]:
    graph = read_tflite(model)
    return dequantize_output(graph, _run(graph, quantize_input(graph, x)))


def run_int8(model: bytes, inputs: Int8) -> Int8:
    """The device's outputs, bit for bit."""
    return _run(read_tflite(model), inputs)


def require_int8_ends(graph: OpGraph) -> None:
    if len(graph.inputs) > 1 or len(graph.outputs) > 1:
        raise UserError("The model has several inputs or outputs. It can be priced, but not run or exported.")
    if (graph.input.dtype, graph.output.dtype) != ("int8", "int8"):
        raise UserError(
            f"The model takes {graph.input.dtype} and gives {graph.output.dtype}. "
            "Convert it with inference_input_type and inference_output_type set to tf.int8."
        )


def _run(graph: OpGraph, inputs: Int8) -> Int8:
    require_int8_ends(graph)
    if inputs.dtype != np.int8 or inputs.shape[1:] != graph.input_shape:
        raise ValueError(f"the model takes int8 {graph.input_shape}, not {inputs.dtype} {inputs.shape[1:]}")
    if not all(graph.tensors[op.output].dtype == "int8" and _sources(graph, op) for op in graph.operators):
        return _exact_runtime(graph)(inputs)
    return _run_by_operator(graph, inputs)


def _run_by_operator(graph: OpGraph, inputs: Int8) -> Int8:
    """NumPy does the heavy operators and the runtime the others. `verify` holds this to the whole file."""
    steps = [
        (integer_kernel(graph, op) or _exact_runtime(_alone(graph, op)), _sources(graph, op), op.output)
        for op in graph.operators
    ]
    outputs = np.empty((len(inputs), *graph.output_shape), np.int8)
    block = max(1, _BLOCK_BYTES // sum(tensor.size for tensor in graph.tensors if not tensor.constant))
    for start in range(0, len(inputs), block):
        values = {graph.inputs[0]: inputs[start : start + block]}
        for run, sources, result in steps:
            values[result] = run(*(values[index] for index in sources))
        outputs[start : start + block] = values[graph.outputs[0]]
    return outputs


def _exact_runtime(graph: OpGraph) -> Runner:
    return micro(pack(graph, graph.file_plan), graph) if HAS_MICRO else litert(graph)


def _sources(graph: OpGraph, operator: Operator) -> list[int]:
    return [
        index for index in dict.fromkeys(operator.inputs) if index >= 0 and not graph.tensors[index].constant
    ]


def _alone(graph: OpGraph, operator: Operator) -> OpGraph:
    kept = [index for index in dict.fromkeys((*operator.inputs, operator.output)) if index >= 0]
    moved = {-1: -1} | {index: position for position, index in enumerate(kept)}
    return OpGraph(
        tuple(graph.tensors[index] for index in kept),
        (replace(operator, inputs=tuple(moved[i] for i in operator.inputs), output=moved[operator.output]),),
        tuple(moved[index] for index in _sources(graph, operator)),
        (moved[operator.output],),
    )
