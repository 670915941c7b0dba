"""An int8 .tflite file, which TFLite Micro interprets and runtime c compiles, to the same outputs."""

from tinypareto.constraints.pricing import fault_of, price
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.deploy.backend import Backend, Model
from tinypareto.deploy.bundle import bundle_files
from tinypareto.deploy.even_padding import with_even_padding
from tinypareto.deploy.interpreter import EXACT_KERNELS, quantize_input, run_float
from tinypareto.deploy.manifest import MODEL, Manifest
from tinypareto.deploy.quantize import quantize
from tinypareto.deploy.tflite_writer import optimize_tflite, write_tflite
from tinypareto.deploy.verify import verify
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Shape
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.task import Array


class Int8Backend(Backend):
    files = (MODEL,)
    kernels = EXACT_KERNELS

    def require_installed(self) -> None:
        """It needs no extra."""

    def write(self, network: TrainedNetwork, target: Target) -> Model:
        return {MODEL: write_tflite(quantize(network), target)}

    def graph(self, model: Model, architecture: Architecture) -> OpGraph:
        return read_tflite(model[MODEL])

    def ends(self, model: Model) -> tuple[Shape, int]:
        graph = read_tflite(model[MODEL])
        return graph.input_shape, graph.output.size

    def run(self, model: Model, x: Array) -> Array:
        return run_float(model[MODEL], x)

    def verify(self, model: Model, target: Target, x: Array, trained: Array | None = None) -> None:
        """int8 may stray far from the float network, so the runtimes are held to each other."""
        verify(model[MODEL], quantize_input(read_tflite(model[MODEL]), x), target)

    def retarget(
        self, model: Model, manifest: Manifest, pipeline: Pipeline, target: Target
    ) -> tuple[Model, Manifest]:
        moved = optimize_tflite(model[MODEL], target)
        if fault_of(graph := read_tflite(moved), target):
            moved = write_tflite(with_even_padding(graph), target)
        cost = price(read_tflite(moved), target, pipeline.held_bytes, pipeline.flops)
        changes: dict[str, object] = {"device": target.device, "runtime": target.runtime, "cost": cost}
        if manifest.params.get("runtime") == manifest.runtime:
            changes["params"] = manifest.params | {"runtime": target.runtime}
        return {MODEL: moved}, manifest.model_copy(update=changes)

    def bundle(self, model: Model, target: Target, manifest: Manifest) -> dict[str, bytes | str]:
        return bundle_files(model[MODEL], target, manifest)
