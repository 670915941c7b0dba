"""FP16 for OpenVINO, with a Python module that runs it."""

import json
from functools import cache
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from tinypareto.constraints.cost import rounded_ms, show_cost
from tinypareto.constraints.ncs2_latency import call_ms
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.pipeline import FittedPipeline, Pipeline
from tinypareto.deploy.backend import Backend, Model
from tinypareto.deploy.literals import c_templates, markdown
from tinypareto.deploy.manifest import MANIFEST, Manifest
from tinypareto.deploy.ncs2 import edge, predictor
from tinypareto.deploy.ncs2.ir_writer import write_ir
from tinypareto.deploy.ncs2.plan import predictor_plan
from tinypareto.deploy.verify import VerificationError
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Shape
from tinypareto.network.lowering import lower
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.metrics import show_score
from tinypareto.objectives.task import Array
from tinypareto.objectives.tasks import TASKS

XML, BIN = "model.xml", "model.bin"
# Of the outputs' root mean square. Rounding the weights stays well under it; a wrong layer comes near 1.
EDGE_TASKS = ("detection", "reidentification")
TOLERANCE = 0.05


class OpenVino(Backend):
    files = (XML, BIN)
    kernels = "OpenVINO's CPU plugin (FP16 weights, float32 arithmetic)"

    def require_installed(self) -> None:
        if find_spec("openvino") is None:
            raise UserError(
                "Models for the NCS2 are verified and scored in OpenVINO, which is not installed. "
                "Install it with: pip install 'tinypareto[openvino]'",
                ("device",),
            )

    def write(self, network: TrainedNetwork, target: Target) -> Model:
        return dict(zip(self.files, write_ir(network), strict=True))

    def graph(self, model: Model, architecture: Architecture) -> OpGraph:
        return lower(architecture)

    def ends(self, model: Model) -> tuple[Shape, int]:
        net = ElementTree.fromstring(model[XML])
        (_, channels, *plane), output = (
            [int(dim.text or 0) for dim in net.iterfind(f"layers/layer[@type='{kind}']/*/port/dim")]
            for kind in ("Parameter", "Result")
        )
        return (*plane, channels), prod(output)

    def run(self, model: Model, x: Array) -> Array:
        self.require_installed()
        network = predictor.Network(model[XML], model[BIN], _core(), "CPU", **_ONE_THREAD)
        return np.stack([network(sample) for sample in x])

    def verify(self, model: Model, target: Target, x: Array, trained: Array | None = None) -> None:
        try:
            outputs = self.run(model, x)
        except RuntimeError as error:
            raise VerificationError(f"The model does not run: {error}") from None
        if not np.isfinite(outputs).all():
            raise VerificationError("The model's outputs are not finite.")
        if trained is not None:
            error_size, size = np.linalg.norm(outputs - trained), np.linalg.norm(trained)
            if error_size > TOLERANCE * size:
                raise VerificationError(f"The IR and the trained network differ by {error_size / size:.0%}.")

    def retarget(
        self, model: Model, manifest: Manifest, pipeline: Pipeline, target: Target
    ) -> tuple[Model, Manifest]:
        inputs, boxes = prod(pipeline.output_shape), TASKS[manifest.task].labels == "boxes"
        before, after = (call_ms(inputs, boxes, device.mhz) for device in (manifest.device, target.device))
        latency = rounded_ms(manifest.cost.latency_ms - before + after)
        cost = manifest.cost.model_copy(update={"latency_ms": latency})
        return model, manifest.model_copy(update={"device": target.device, "cost": cost})

    def bundle(self, model: Model, target: Target, manifest: Manifest) -> dict[str, bytes | str]:
        fitted = FittedPipeline.from_json(manifest.preprocess)
        plan, templates = predictor_plan(manifest.task, fitted, manifest.decoder()), c_templates("ncs2")
        templates.filters.update(markdown=markdown)
        card = templates.get_template("README.md.j2").render(
            manifest=manifest,
            plan=plan,
            spec=fitted.pipeline.named_spec,
            show_cost=show_cost,
            show_score=show_score,
        )
        return {
            **model,
            MANIFEST: manifest.for_bundle(model.values()).model_dump_json(),
            "README.md": card,
            "predictor.json": json.dumps(plan),
            "predictor.py": Path(predictor.__file__).read_bytes(),
            **({"edge.py": Path(edge.__file__).read_bytes()} if manifest.task in EDGE_TASKS else {}),
        }


# Unpinned, or the workers of a search would all take the first core.
_ONE_THREAD = {"INFERENCE_NUM_THREADS": "1", "ENABLE_CPU_PINNING": "NO"}


@cache
def _core() -> Any:
    return predictor.import_openvino().Core()
