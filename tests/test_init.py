from pathlib import Path

import numpy as np
import pytest
from jsonschema import Draft202012Validator
from PIL import Image
from scipy.io import wavfile

from tests.experiments import bars, experiment
from tinypareto import check, init, schema
from tinypareto.errors import UserError
from tinypareto.experiment.parsing import _File, parse_experiment
from tinypareto.settings.document import Document

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.yaml"))
VALIDATOR = Draft202012Validator(schema())
RNG = np.random.default_rng(0)


def table(folder):
    rows = [f"{a:.3f};{b:.3f};{a - b:.3f}".replace(".", ",") for a, b in RNG.random((60, 2))]
    (path := folder / "my: data.csv").write_text("\n".join(["a;b;target", *rows]))
    return path


def images(folder):
    for number, (image, label) in enumerate(zip(*bars(30, side=70), strict=True)):
        (folder / "photos" / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 30 + 99).astype("u1")).save(folder / "photos" / str(label) / f"{number}.png")
    return folder / "photos"


def sounds(folder):
    (folder / "words").mkdir()
    for take in range(30):
        noise = RNG.integers(-999, 999, 3000 + 9 * take, np.int16)
        wavfile.write(folder / "words" / f"{('yes', 'no')[take % 2]}_{take}.wav", 8000, noise)
    return folder / "words"


def radar(folder):
    np.savez(folder / "radar.npz", iq=RNG.integers(-99, 99, (30, 40, 12, 2), np.int16), y=np.arange(30) % 2)
    return folder / "radar.npz"


@pytest.mark.parametrize(
    ("make", "task", "knob"),
    [
        (table, "regression", "units"),
        (images, "classification", "resize.size"),
        (sounds, "classification", "log_mel.bands"),
        (radar, "classification", "range_doppler.doppler_bins"),
    ],
)
def test_the_file_that_init_writes_passes_check_from_any_folder(tmp_path, make, task, knob):
    (tmp_path / "before").mkdir()
    init(make(tmp_path / "before"), out=tmp_path / "before" / "a.yaml")
    file = (tmp_path / "before").rename(tmp_path / "after") / "a.yaml"
    overview = check(file)
    assert (overview.task, knob in overview.knobs, overview.survey.fitting > 0) == (task, True, True)
    VALIDATOR.validate(Document.read(file).values)


def test_init_overwrites_no_experiment(tmp_path):
    (tmp_path / "a.yaml").write_text("mine")
    with pytest.raises(UserError, match="exists, and was left"):
        init(table(tmp_path), out=tmp_path / "a.yaml")
    assert (tmp_path / "a.yaml").read_text() == "mine"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_parses_and_fits_the_schema(example):
    VALIDATOR.validate((document := Document.read(example)).values)
    assert parse_experiment(document).name == example.stem


def test_the_schema_has_every_key_and_takes_layers_of_ones_own(tmp_path):
    assert set(VALIDATOR.schema["properties"]) == set(_File.model_fields)
    stage = {
        "repeat": [0, 1],
        "layers": [{"residual": [{"conv": 8}]}, {"one_of": ["max_pool", "average_pool"]}],
    }
    layers = [{"conv": {"filters": "$width"}}, {"stage": stage}, "global_average"]
    space = [{"family": "custom", "knobs": {"width": [4, 8]}, "layers": layers}, {"hypermodel": "mine:build"}]
    VALIDATOR.validate(experiment(tmp_path, space=space))


@pytest.mark.parametrize(
    "change",
    [
        {"tsak": "regression"},
        {"task": {"name": "regression", "loss": "hinge"}},
        {"space": {"family": "mlp", "kernel": 3}},
        {"space": {"family": "cnn", "stages": [{"filtres": 8}]}},
        {"data": {"path": "a.npz", "preprocess": [{"resize": {"hieght": 8}}]}},
    ],
)
def test_the_schema_flags_a_slip(tmp_path, change):
    assert not VALIDATOR.is_valid(experiment(tmp_path, **change))
