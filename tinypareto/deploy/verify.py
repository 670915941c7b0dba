"""The checks that a file passes before it is reported or shipped."""

import numpy as np

from tinypareto.constraints.arena import Arena
from tinypareto.constraints.planner import overlap
from tinypareto.constraints.pricing import fault_of
from tinypareto.constraints.target import Target
from tinypareto.deploy.c_runtime.compiler import compile_c
from tinypareto.deploy.host_c import has_compiler, run_compiled
from tinypareto.deploy.interpreter import require_int8_ends, run_int8
from tinypareto.deploy.runtimes import HAS_MICRO, Int8, litert, micro
from tinypareto.errors import UserError
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.tflite_reader import read_tflite


class VerificationError(Exception):
    """The file would not run on the device, or would give other outputs there."""


def verify(model: bytes, inputs: Int8, target: Target) -> None:
    """A few inputs are enough, and each is slow.

    Without the tflite-micro wheel, loading goes unchecked, and without a C compiler so does runtime c's code.
    """
    try:
        graph = read_tflite(model)
        require_int8_ends(graph)
    except UserError as error:
        raise VerificationError(str(error)) from None
    _inspect(graph, target)
    try:
        found = {"tflite-micro": micro(model, graph)(inputs)} if HAS_MICRO else {}
        found["The scoring kernels"] = run_int8(model, inputs)
        expected = litert(graph)(inputs)
        if target.runtime == "c" and has_compiler():
            compiled = run_compiled(compile_c(graph, target.device), inputs)
            found["The compiled C"] = compiled.reshape(expected.shape)
    except RuntimeError as error:
        raise VerificationError(f"The model does not run: {error}") from None
    for kernels, outputs in found.items():
        if steps := np.abs(outputs.astype(int) - expected).max():
            raise VerificationError(
                f"{kernels} and LiteRT's reference kernels differ by up to {steps} steps."
            )


def _inspect(graph: OpGraph, target: Target) -> None:
    for operator in graph.operators:
        if graph.tensors[operator.output].dtype == "float32":
            raise VerificationError(f"The model's {operator.kind} gives float32. Convert it wholly to int8.")
    arena = Arena(graph, target.chip.kernels)
    if overlap(arena.buffers, arena.offsets(graph.file_plan)):
        raise VerificationError("The model's memory plan overlaps tensors that are in use together.")
    if fault := fault_of(graph, target):
        raise VerificationError(fault)
