"""The real runtimes on this machine, each as a function of samples."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from tinypareto.constraints.arena import Arena
from tinypareto.constraints.builds import HOST
from tinypareto.deploy.dense_as_convolution import dense_as_convolution
from tinypareto.deploy.tflite_writer import pack
from tinypareto.network.opgraph import OpGraph

Int8 = NDArray[np.int8]
Runner = Callable[..., Int8]  # from a (samples, ...) array for each input to (samples, *output_shape)

HAS_MICRO = find_spec("tflite_micro") is not None


def micro(model: bytes, graph: OpGraph) -> Runner:
    """The file in tflite-micro, in an arena of `host_arena_bytes`. Raises `RuntimeError` on failure."""
    from tflite_micro import runtime

    arena_bytes = Arena(graph, "reference").total_bytes(graph.file_plan, HOST)
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)

    def invoke(*sample: Int8) -> Int8:
        for position, value in enumerate(sample):
            interpreter.set_input(value, position)
        interpreter.invoke()
        return interpreter.get_output(0)

    return _each_sample(invoke, graph)


def litert(graph: OpGraph) -> Runner:
    """LiteRT's reference kernels, whose outputs are tflite-micro's."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    # Written anew, since LiteRT refuses some old files that tflite-micro runs.
    model, kernels = pack(dense_as_convolution(graph), plan=None), OpResolverType.BUILTIN_REF
    interpreter = Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()

    def invoke(*sample: Int8) -> Int8:
        for index, value in zip(graph.inputs, sample, strict=True):
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        return interpreter.get_tensor(graph.outputs[0])

    return _each_sample(invoke, graph)


def _each_sample(invoke: Callable[..., Int8], graph: OpGraph) -> Runner:
    def run(*inputs: Int8) -> Int8:
        count = len(inputs[0])
        batches = [
            np.ascontiguousarray(values).reshape(count, *graph.tensors[index].shape)
            for index, values in zip(graph.inputs, inputs, strict=True)
        ]
        outputs = np.empty((count, *graph.output.shape), np.int8)
        for position, sample in enumerate(zip(*batches, strict=True)):
            outputs[position] = invoke(*sample)
        return outputs.reshape(count, *graph.output_shape)

    return run
