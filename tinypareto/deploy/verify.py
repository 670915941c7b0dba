"""The checks that a file passes before it is reported or shipped."""

import numpy as np

from tinypareto.constraints.arena import Arena
from tinypareto.constraints.planner import overlap
from tinypareto.constraints.target import Target
from tinypareto.deploy.interpreter import HAS_MICRO, Int8, run_litert, run_micro
from tinypareto.errors import UserError
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.tflite_reader import read_tflite


class VerificationError(Exception):
    """The file would not run on the device, or would give other outputs there."""


def verify(model: bytes, inputs: Int8, target: Target) -> None:
    """Without the tflite-micro wheel, the file is only inspected and run with LiteRT's reference kernels."""
    try:
        graph = read_tflite(model)
    except UserError as error:
        raise VerificationError(str(error)) from None
    _inspect(graph, target)
    try:
        expected = run_litert(graph, inputs, reference=True)
        found = run_micro(model, graph, inputs) if HAS_MICRO else expected
    except RuntimeError as error:
        raise VerificationError(f"The model does not run: {error}") from None
    if not np.array_equal(found, expected):
        steps = np.abs(found.astype(int) - expected).max()
        raise VerificationError(f"tflite-micro and LiteRT's reference kernels differ by up to {steps} steps.")


def _inspect(graph: OpGraph, target: Target) -> None:
    arena = Arena(graph, target.device.kernels)
    if overlap(arena.buffers, arena.offsets(graph.file_plan)):
        raise VerificationError("The model's memory plan overlaps tensors that are in use together.")
