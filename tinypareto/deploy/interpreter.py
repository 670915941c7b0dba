"""Running a .tflite file on this machine."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tinypareto.constraints.arena import Arena
from tinypareto.constraints.builds import HOST
from tinypareto.deploy.dense_as_convolution import dense_as_convolution
from tinypareto.deploy.tflite_writer import pack
from tinypareto.errors import UserError
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.tflite_reader import read_tflite

Int8 = NDArray[np.int8]
Invoke = Callable[[Int8], Int8]  # one sample, with its batch axis

HAS_MICRO = find_spec("tflite_micro") is not None
EXACT_KERNELS = "tflite-micro" if HAS_MICRO else "LiteRT's reference kernels"


def quantize_input(graph: OpGraph, x: NDArray[np.floating]) -> Int8:
    _require_int8_ends(graph)
    steps = np.rint(np.asarray(x, np.float32) / np.float32(graph.input.scale))
    return np.clip(steps + graph.input.zero_point, -128, 127).astype(np.int8)


def run_float(model: bytes, x: NDArray[np.floating], *, exact: bool) -> NDArray[np.float32]:
    graph = read_tflite(model)
    outputs = _run(model, graph, quantize_input(graph, x), exact)
    return (outputs.astype(np.float32) - graph.output.zero_point) * np.float32(graph.output.scale)


def run_int8(model: bytes, inputs: Int8, *, exact: bool) -> Int8:
    """With `exact`, the device's outputs bit for bit; without, faster ones that may be a few steps off."""
    return _run(model, read_tflite(model), inputs, exact)


def _run(model: bytes, graph: OpGraph, inputs: Int8, exact: bool) -> Int8:
    _require_int8_ends(graph)
    if exact and HAS_MICRO:
        return run_micro(model, graph, inputs)
    return run_litert(graph, inputs, reference=exact)


def run_micro(model: bytes, graph: OpGraph, inputs: Int8) -> Int8:
    """In an arena of `host_arena_bytes`. Raises `RuntimeError` if the model does not load or run."""
    from tflite_micro import runtime

    arena_bytes = Arena(graph, "reference").total_bytes(graph.file_plan, HOST)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)

    def invoke(sample: Int8) -> Int8:
        interpreter.set_input(sample, 0)
        interpreter.invoke()
        return interpreter.get_output(0)

    return _each(invoke, graph, inputs)


def run_litert(graph: OpGraph, inputs: Int8, *, reference: bool) -> Int8:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    model = pack(dense_as_convolution(graph) if reference else graph, plan=None)
    kernels = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
    with _without_stderr():
        interpreter = Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=kernels)
        interpreter.allocate_tensors()

    def invoke(sample: Int8) -> Int8:
        interpreter.set_tensor(graph.inputs[0], sample)
        interpreter.invoke()
        return interpreter.get_tensor(graph.outputs[0])

    return _each(invoke, graph, inputs)


def _each(invoke: Invoke, graph: OpGraph, inputs: Int8) -> Int8:
    if inputs.dtype != np.int8 or inputs.shape[1:] != graph.input_shape:
        raise ValueError(f"the model takes int8 {graph.input_shape}, not {inputs.dtype} {inputs.shape[1:]}")
    outputs = np.empty((len(inputs), *graph.output.shape), np.int8)
    for index, sample in enumerate(np.ascontiguousarray(inputs).reshape(len(inputs), *graph.input.shape)):
        outputs[index] = invoke(sample)
    return outputs.reshape(len(inputs), *graph.output_shape)


def _require_int8_ends(graph: OpGraph) -> None:
    if len(graph.inputs) > 1 or len(graph.outputs) > 1:
        raise UserError("The model has several inputs or outputs. It can be priced, but not run or exported.")
    if (graph.input.dtype, graph.output.dtype) != ("int8", "int8"):
        raise UserError(
            f"The model takes {graph.input.dtype} and gives {graph.output.dtype}. "
            "Convert it with inference_input_type and inference_output_type set to tf.int8."
        )


@contextmanager
def _without_stderr() -> Iterator[None]:
    """LiteRT announces its delegate from C++, and has no switch for that."""
    sys.stderr.flush()
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
