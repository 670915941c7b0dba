"""The files of a deployable model: the .tflite, its manifest, its card and an ESP-IDF project."""

from functools import cache

from jinja2 import Environment

from tinypareto.constraints.cost import show_cost
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.grid import row_axes
from tinypareto.data.preprocess.pipeline import FittedPipeline
from tinypareto.deploy.board import COMPONENTS, board_for
from tinypareto.deploy.decoder_c import decoder_parts
from tinypareto.deploy.golden import PATCHES, checksum, make_golden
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
    context = decoding | {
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
    templates = _templates("esp_idf")  # the project, file for file
    files: dict[str, bytes | str] = {
        name.removesuffix(".j2"): templates.get_template(name).render(context)
        for name in templates.list_templates(["j2"])
    }
    if fitted:
        sources = generate_preprocess(fitted, graph.input.scale, graph.input.zero_point)
        files |= {_PREPROCESS[name]: text for name, text in sources.items()}
    described = (
        manifest.for_bundle([model])
        if manifest
        else BareManifest(runtime=target.runtime, device=target.device, cost=cost)
    )
    return {MODEL: model, MANIFEST: described.model_dump_json(), **files}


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
