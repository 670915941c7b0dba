"""Each task's decoder in C, against Python's."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.compilers import RV32, SANITIZE
from tests.deploy.test_bundle import ESP32, NAMES, boot, compile_sources, edited, make_bundle, needs_gcc
from tinypareto.constraints.device import load_device
from tinypareto.constraints.faults import known_fault
from tinypareto.constraints.target import Target
from tinypareto.data.dataset import SampleSpec
from tinypareto.deploy.bundle import COMPONENT
from tinypareto.deploy.interpreter import dequantize_output
from tinypareto.deploy.predictions.base import Outputs
from tinypareto.deploy.predictions.registry import PREDICTIONS
from tinypareto.deploy.preprocess_c import push_order
from tinypareto.deploy.retarget import retarget
from tinypareto.deploy.shipped import Shipped
from tinypareto.deploy.verify import verify
from tinypareto.network.layers import Conv, Dense
from tinypareto.network.tflite_reader import read_tflite
from tinypareto.objectives.tasks import TASKS
from tinypareto.store.files import write_folder

RANGES = {"start": -4.5, "length": 20.3, "span": [-0.5, 2.5], "bin_length": 0.0514, "first_bin": -0.2}
COUNTS = {"offset": 2, "scale": 4, "bounds": [0, 5], "counts": {0: 0, 1: 1, 2: 2, 3: 2, 5: 3}}
BOXES = {"origin": [1.5, 0], "pixel": [2, 1.7], "extent": [9, 9], "suppression": 0.4, "most_boxes": 50}
ONE_MAP = [[[4, 2], [2, 4], [[4, 6]]]]
THREE_MAPS = [
    [[3, 2], [3, 4], [[2, 3], [5.6, 4]]],
    [[2, 1], [4, 8], [[6, 6], [7, 9]]],
    [[1, 1], [8, 8], [[9, 8]]],
]
# The head, its output's real range, the classes and the decoder. A step of 1/64 puts outputs right on the
# threshold, on halves, and on an IoU of 0.3.
CASES = {
    "counts": ("regression", Dense(1), (-2, 127 / 64), NAMES[:4], COUNTS),
    "values": ("regression", Dense(1), (-3, 2.1), (), {"offset": -1e-3, "scale": 3e-5, "counts": {}}),
    "rows": (
        "range_detection",
        Conv(3, (3, 4), (1, 4), activation="none"),
        (-1, 191 / 64),
        (),
        RANGES | {"segments": 4, "threshold": 0.5, "start": 0, "length": 16},
    ),
    "columns": (
        "range_detection",
        Conv(3, (12, 3), (4, 1), activation="none"),
        (-0.47, 1.9),
        (),
        RANGES | {"segments": 4, "threshold": 0.3},
    ),
    "many": ("range_detection", Dense(90), (-0.6, 3), (), RANGES | {"segments": 30, "threshold": 0.1}),
    "blind": ("range_detection", Dense(3), (-1, 0.4), (), RANGES | {"segments": 1, "threshold": 0.5}),
    "map": (
        "detection",
        Conv(5, (3, 3), (2, 1), activation="none"),
        (-6, 9),
        NAMES[:1],
        BOXES | {"levels": ONE_MAP, "threshold": 0.4},
    ),
    "maps": (
        "detection",
        Dense(17 * 7),
        (-8, 127 / 16),
        NAMES[:3],
        BOXES | {"levels": THREE_MAPS, "threshold": 0.5},
    ),
    "crowd": (
        "detection",
        Dense(17 * 6),
        (-9, 14),
        NAMES[:2],
        BOXES | {"levels": THREE_MAPS, "threshold": 0.001, "most_boxes": 4, "suppression": 0.05},
    ),
    "embedding": ("reidentification", Dense(40), (-3, 5), (), {"length": 40, "people": 9}),
}
DECODE_ALL = """
#include <stdio.h>
#include "predictor.h"
void app_main(void) {
    int8_t output[PREDICTOR_OUTPUTS];
    predictor_result_t result;
    while (fread(output, sizeof output, 1, stdin)) {
        predictor_decode(output, &result);
        fwrite(&result, sizeof result, 1, stdout);
    }
}
"""


def bundle(case):
    task, head, span, classes, decoding = CASES[case]
    metric = TASKS[task].metrics[0]
    scores = {metric: 0.512} | ({"distance_error": 0.1234} if task == "range_detection" else {})
    return make_bundle(
        "camera",
        head=head,
        span=span,
        task=task,
        metric=metric,
        classes=classes,
        decoding=decoding,
        validation=scores,
        test=scores | {"interval": [0.4, 0.6], "samples": 96},
    )


def predictions(shipped, outputs):
    kind = PREDICTIONS[shipped.manifest.task]
    return kind.of(shipped.decoder, Outputs(outputs, np.arange(len(outputs))))


def decode_in_c(folder, files, outputs, layout):
    compile_sources(folder, files | {"main/main.c": DECODE_ALL}, "gcc", *SANITIZE)
    done = subprocess.run("./a.out", cwd=folder, input=outputs.tobytes(), capture_output=True, check=True)
    found = np.frombuffer(done.stdout, layout)
    assert len(found) == len(outputs)
    assert f"| RAM: one result | {found.itemsize:,} B" in files["README.md"]
    return found, Shipped.read(folder), dequantize_output(read_tflite(files["model.tflite"]), outputs)


def test_every_task_has_predictions():
    assert PREDICTIONS.keys() == TASKS.keys()


@needs_gcc
@pytest.mark.parametrize("case", ["counts", "values"])
def test_every_int8_output_gives_pythons_value(tmp_path, case):
    layout = [("value", float)] + [("count", "i4"), ("best", "i4")] * (case == "counts")
    outputs = np.arange(-128, 128, dtype=np.int8)[:, None]
    found, shipped, real = decode_in_c(tmp_path / "p", bundle(case)[1], outputs, layout)
    expected = predictions(shipped, real)
    assert np.array_equal(found["value"], expected.values)
    if case == "counts":
        assert np.array_equal(found["count"], expected.counts)
        assert np.array_equal(found["best"], expected.indices)
        counts = dict(zip(found["value"], found["count"], strict=True))
        assert [counts[value] for value in (0, 0.4375, 0.5, 2.5, 3.9375, 4, 5)] == [0, 0, 1, 3, 3, 5, 5]


@needs_gcc
@pytest.mark.parametrize("case", ["rows", "columns", "many", "blind"])
def test_random_outputs_give_pythons_people(tmp_path, case):
    files, rng = bundle(case)[1], np.random.default_rng(0)
    segments, threshold = (CASES[case][-1][key] for key in ("segments", "threshold"))
    output = read_tflite(files["model.tflite"]).output
    outputs = rng.integers(-128, 128, (3000, segments, 3))
    outputs[1000:, :, 0] = round(threshold / output.scale) + output.zero_point
    outputs[1000:, :, 0] += rng.integers(-1, 2, (2000, segments))
    outputs[2000:, :, 1:] &= ~7
    outputs = outputs.clip(-128, 127).astype(np.int8)
    layout = [("count", "i4"), ("people", "f4", (segments, 4))]
    found, shipped, real = decode_in_c(tmp_path / "p", files, outputs, layout)
    boxes = shipped.decoder.decode(real)
    reported = shipped.decoder.reported(boxes)
    assert np.array_equal(found["count"], reported.sum(axis=1))
    assert np.array_equal(found["people"][reported][:, :3], boxes[reported])
    distances = shipped.decoder.metres(boxes[reported][:, 1:])
    assert np.allclose(found["people"][reported][:, 3], distances, rtol=0, atol=1e-5)
    suppressed = (real[..., 0] >= threshold).sum() - reported.sum()
    assert not reported.any() if case == "blind" else suppressed > 100


@needs_gcc
@pytest.mark.parametrize("case", ["map", "maps", "crowd"])
def test_random_outputs_give_pythons_boxes(tmp_path, case):
    files, rng, (*_, classes, decoding) = bundle(case)[1], np.random.default_rng(0), CASES[case]
    outputs = rng.integers(-128, 128, (900, read_tflite(files["model.tflite"]).output.size))
    logits = outputs.reshape(900, -1, 4 + len(classes))[..., 4:]
    logits[300:] &= ~15  # ties
    logits[600:] -= rng.integers(300, size=(300, 1, 1))  # few boxes, or none
    outputs = outputs.clip(-128, 127).astype(np.int8)
    layout = [("count", "i4"), ("boxes", [("figures", "f4", 5), ("label", "i4")], decoding["most_boxes"])]
    found, shipped, real = decode_in_c(tmp_path / "p", files, outputs, layout)
    boxes = shipped.decoder.decode(real)
    reported = shipped.decoder.reported(boxes)
    assert np.array_equal(found["count"], reported.sum(axis=1))
    ours = found["boxes"][np.arange(decoding["most_boxes"]) < found["count"][:, None]]
    assert np.array_equal(ours["label"], boxes[reported][:, 5])
    assert np.allclose(ours["figures"], boxes[reported][:, :5], rtol=0, atol=1e-5)
    unsuppressed = shipped.decoder.model_copy(update={"suppression": 1})
    assert unsuppressed.reported(unsuppressed.decode(real)).sum() > reported.sum() > 900
    assert found["count"].min() == 0


@needs_gcc
def test_random_outputs_give_unit_vectors(tmp_path):
    files = bundle("embedding")[1]
    outputs = np.random.default_rng(0).integers(-128, 128, (100, 40), np.int8)
    outputs[0] = read_tflite(files["model.tflite"]).output.zero_point
    found, shipped, real = decode_in_c(tmp_path / "p", files, outputs, [("embedding", "f4", 40)])
    assert np.allclose(found["embedding"], predictions(shipped, real).embeddings, rtol=1e-6, atol=0)
    assert np.allclose(np.linalg.norm(found["embedding"], axis=1), [0] + [1] * 99)


@needs_gcc
@pytest.mark.parametrize("case", ["counts", "values", "rows", "blind", "maps", "embedding"])
def test_the_firmware_passes_its_self_test_and_prints_pythons_result(tmp_path, case):
    x, files = bundle(case)
    pushes = b"".join(push_order(SampleSpec.of(x), sample).tobytes() for sample in x)
    printed = boot(tmp_path / "p", files, pushes, SANITIZE)
    shipped = Shipped.read(tmp_path / "p")
    found = predictions(shipped, shipped.outputs(x))
    if case == "counts":
        rows = zip(found.values, found.counts, found.labels, strict=True)
        lines = [f"{value:.2f}: count {count}, class {label}" for value, count, label in rows]
    elif case == "values":
        lines = [f"{value:.7f}" for value in found.values]
    elif case == "embedding":
        lines = [" ".join(f"{value:.3f}" for value in vector) for vector in found.embeddings]
    elif case == "maps":
        form = "{} ({:.2f}) at {:.1f}, {:.1f} to {:.1f}, {:.1f}"
        lines = ["; ".join(form.format(*box) for box in boxes) or "no box" for boxes in found.boxes]
    else:
        lines = [
            ", ".join(f"{person.distance_m:.2f} m ({person.score:.2f})" for person in people) or "nobody"
            for people in found.people
        ]
    assert printed.startswith("\n".join(["Self-test passed in 0 ms.", *lines, "No sensor data."]))


@needs_gcc
@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("counts", r"classes\[nearest\]", "classes[0]"),
        ("values", r"= value;", "= -value;"),
        ("columns", r"DUPLICATE_IOU 0.3f", "DUPLICATE_IOU 1.0f"),
        ("columns", r"BIN_LENGTH 0.0514f", "BIN_LENGTH 0.0515f"),
        ("map", r"SUPPRESSION 0.4f", "SUPPRESSION 1.0f"),
        ("embedding", r"\* inverse", "* inverse * 1.001f"),
    ],
)
def test_the_self_test_finds_a_wrong_decoder(tmp_path, case, old, new):
    files = edited(bundle(case)[1], f"{COMPONENT}/predictor.c", old, new)
    assert "FAILED: the decoded result differs" in boot(tmp_path / "p", files)


@pytest.mark.skipif(not shutil.which(RV32[0]), reason="needs a RISC-V compiler")
@pytest.mark.parametrize("case", ["counts", "values", "rows", "maps", "embedding"])
def test_the_c_compiles_for_rv32_without_warnings(tmp_path, case):
    compile_sources(tmp_path / "p", bundle(case)[1], *RV32, "-O2", "-c")
    assert (tmp_path / "p" / "predictor.o").exists()


def test_the_card_shows_each_score_in_its_unit():
    assert "| mae | 0.512 | 0.512 (95% interval: 0.400 to 0.600) |" in bundle("counts")[1]["README.md"]
    card = bundle("rows")[1]["README.md"]
    assert "| mean_iou | 51.2% |" in card and "| distance_error | 0.123 m | 0.123 m |" in card


@pytest.mark.parametrize(("kernel", "stride"), [((3, 5), (1, 4)), ((6, 4), (3, 4)), ((4, 8), (4, 3))])
def test_a_head_with_uneven_padding_moves_to_the_s3_with_the_same_outputs(tmp_path, kernel, stride):
    x, files = make_bundle("camera", head=Conv(3, kernel, stride, activation="none"))
    size = read_tflite(files["model.tflite"]).output.size
    manifest = json.loads(files["model.json"]) | {"classes": list(map(str, range(size)))}
    write_folder(tmp_path / "p", files | {"model.json": json.dumps(manifest)})
    shipped, s3 = Shipped.read(tmp_path / "p"), Target(load_device("esp32-s3", Path()))
    assert known_fault(read_tflite(shipped.model), s3) and not known_fault(read_tflite(shipped.model), ESP32)
    files, moved = retarget(shipped, s3)
    model = files["model.tflite"]
    verify(model, np.random.default_rng(0).integers(-128, 128, (2, 9, 9, 3), np.int8), s3)
    assert moved.cost.flash_bytes == len(model) and moved.cost.macs > shipped.manifest.cost.macs
    assert np.array_equal(replace(shipped, files=files).outputs(x), shipped.outputs(x))
