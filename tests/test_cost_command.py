import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.io import wavfile

import tinypareto

with (Path(__file__).parent / "reference" / "tycnn_costs.csv").open() as file:
    ROWS = list(csv.DictReader(file))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"table {row['table']}")
def test_an_experiment_gives_the_theses_costs(tmp_path, row):
    shape, classes = (int(row["height"]), int(row["width"])), int(row["outputs"])
    np.savez(tmp_path / "a.npz", x=np.zeros((classes, *shape), np.int8), y=np.arange(classes))
    space = {knob: int(row[knob]) for knob in ("kernel", "blocks", "filters")}
    space |= {"family": "tycnn", "avg_pool": row["avg_pool"] == "true"}
    sheet = tinypareto.cost(
        {"data": {"path": tmp_path / "a.npz"}, "task": "classification", "device": "esp32", "space": space}
    )
    figures = ("weights", "peak_activations", "macs", "paper_memory", "paper_ops")
    assert [getattr(sheet, name) for name in figures] == [int(row[name]) for name in figures]
    assert sheet.broken == (("ram",) if shape == (149, 201) else ())


def test_a_foreign_file_is_priced_for_the_chosen_device(shared):
    model = shared / "data" / "tflite" / "person_detect.tflite"
    plain, s3 = tinypareto.cost(model), tinypareto.cost(model, device="esp32-s3")
    assert (plain.arena_bytes, s3.arena_bytes) == pytest.approx((82300, 122572), rel=0.01)
    assert plain.flash_bytes == model.stat().st_size
    assert plain.layers[plain.peak_layer].ram_bytes == 55296


def test_sounds_are_priced_at_their_own_rate(tmp_path):
    for word in ("yes", "no"):
        (tmp_path / word).mkdir()
        wavfile.write(tmp_path / word / "a.wav", 8000, np.full(8000, len(word), np.int16))
    data = {"path": tmp_path, "preprocess": [{"log_mel": {"coefficients": 10}}]}
    sheet = tinypareto.cost({"data": data, "task": "classification", "device": "esp32", "space": "ds_cnn"})
    assert sheet.macs == 2_656_768 - 10 * 64  # MLPerf Tiny's, less ten of its twelve words
