"""A task's part of the project: the C that decodes the network's output, its test, and its description."""

from typing import Any

import numpy as np
from jinja2 import Environment

from tinypareto.deploy.interpreter import dequantize_output
from tinypareto.deploy.manifest import Manifest
from tinypareto.deploy.predictions.base import Outputs
from tinypareto.deploy.predictions.registry import PREDICTIONS
from tinypareto.network.opgraph import OpGraph
from tinypareto.objectives.classification.decoder import ClassDecoder

_INT8 = np.arange(-128, 128)


def decoder_parts(templates: Environment, graph: OpGraph, manifest: Manifest | None) -> dict[str, Any]:
    """`task` holds what the task's template sets, and `probes` the outputs that the self-test decodes.

    A model without a manifest is decoded as a classifier whose classes have no names.
    """
    name = manifest.task if manifest else "classification"
    decoder = manifest.decoder() if manifest else ClassDecoder(classes=("",) * graph.output.size)
    kind, levels = PREDICTIONS[name], dequantize_output(graph, _INT8)
    probes = kind.probes(decoder, levels)
    context = {
        "named": manifest is not None,
        "decoder": decoder,
        "decoded": kind.of(decoder, Outputs(levels[probes], np.arange(len(probes)))),
        **kind.constants(decoder, levels),
    }
    return {"task": templates.get_template(f"{name}.j2").make_module(context), "probes": _INT8[probes]}
