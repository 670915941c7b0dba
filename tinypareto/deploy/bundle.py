"""The files of a deployable model: the .tflite, its manifest, its card and an ESP-IDF project.

In runtime c the folder is an Arduino library too.
"""

from functools import cache
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment

from tinypareto.constraints.cost import show_cost
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.grid import row_axes
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.board import COMPONENTS, board_for
from tinypareto.deploy.c_runtime.compiler import compile_c
from tinypareto.deploy.decoder_c import decoder_parts
from tinypareto.deploy.golden import PATCHES, checksum, make_golden
from tinypareto.deploy.host_c import has_compiler
from tinypareto.deploy.interpreter import EXACT_KERNELS
from tinypareto.deploy.literals import c_templates, markdown
from tinypareto.deploy.manifest import MANIFEST, MODEL, BareManifest, Manifest
from tinypareto.deploy.preprocess_c import generate_preprocess
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.metrics import show_score

COMPONENT = "components/predictor"

_PREPROCESS = {
    "preprocess.h": f"{COMPONENT}/include/preprocess.h",
    "preprocess.c": f"{COMPONENT}/preprocess.c",
}
_INTERPRETER = ("model.h", "model.cc", "model_data.c")


def bundle_files(model: bytes, target: Target, manifest: Manifest | None) -> dict[str, bytes | str]:
    """Without a manifest, the project takes the network's int8 input as it is."""
    graph = read_tflite(model)
    fitted = FittedPipeline.from_json(manifest.preprocess) if manifest else None
    cost = manifest.cost if manifest else price(graph, target)
    golden = make_golden(model, graph, fitted)
    table_bytes = _table_bytes(fitted) if fitted else 0
    test_bytes = 8 * len(golden.noise.units) + golden.output.size + len(golden.low_bits) * bool(fitted)
    decoding = decoder_parts(_templates("decoders"), graph, manifest)
    test_bytes += decoding["probes"].size + decoding["task"].test_bytes
    network = compile_c(graph, target.device) if target.runtime == "c" else {}
    context = decoding | {
        "compiled": list(network),
        "c_was_run": bool(network) and has_compiler(),
        "model": model,
        "graph": graph,
        "operators": sorted({operator.kind for operator in graph.operators}),
        "manifest": manifest,
        "pipeline": fitted and fitted.pipeline,
        "push_axes": fitted and row_axes(fitted.pipeline.named_spec),
        "device": target.device,
        "cost": cost,
        "board": board_for(graph, target.chip, cost, table_bytes + test_bytes),
        "golden": golden,
        "table_bytes": table_bytes,
        "test_bytes": test_bytes,
    }
    files = _rendered("esp_idf", context, without=_INTERPRETER if network else ())
    if fitted:
        sources = generate_preprocess(fitted, graph.input.scale, graph.input.zero_point)
        files |= {_PREPROCESS[name]: text for name, text in sources.items()}
    if network:
        files = _as_library(files, network) | _rendered("arduino", context)
    described = (
        manifest.for_bundle([model])
        if manifest
        else BareManifest(runtime=target.runtime, device=target.device, cost=cost)
    )
    return {MODEL: model, MANIFEST: described.model_dump_json(), **files}


def _rendered(folder: str, context: dict[str, Any], without: tuple[str, ...] = ()) -> dict[str, str]:
    """A folder of templates, file for file. One that comes out empty is not needed."""
    templates = _templates(folder)
    texts = {
        name.removesuffix(".j2"): templates.get_template(name).render(context)
        for name in templates.list_templates(["j2"])
        if PurePosixPath(name).stem not in without
    }
    return {name: text for name, text in texts.items() if text}


def _as_library(project: dict[str, str], network: dict[str, str]) -> dict[str, str]:
    """Arduino compiles `src/` alone, so the component's sources lie there, and ESP-IDF is told so."""
    files = {}
    for name, text in project.items():
        path = PurePosixPath(name)
        is_source = path.is_relative_to(COMPONENT) and path.suffix in (".c", ".h")
        files[f"src/{path.name}" if is_source else name] = text
    for name, text in network.items():
        files[f"model/{name}"] = text
        files[f"src/{name}"] = f'/* Arduino compiles only this folder. */\n#include "../model/{name}"\n'
    return files


@cache
def _templates(folder: str) -> Environment:
    environment = c_templates(folder)
    environment.filters.update(
        markdown=markdown,
        checksum=checksum,
        thousands="{:,}".format,
        camel_case=lambda kind: kind.title().replace("_", ""),
    )
    environment.globals.update(
        components=COMPONENTS,
        patches=PATCHES,
        kernels=EXACT_KERNELS,
        show_cost=show_cost,
        show_score=show_score,
    )
    return environment


def _table_bytes(fitted: FittedPipeline) -> int:
    stages = zip(fitted.pipeline.steps, fitted.pipeline.grids, fitted.statistics, strict=False)
    return sum(
        table.nbytes
        for step, grid, statistics in stages
        for table in {**step.tables(grid), **statistics}.values()
    )
