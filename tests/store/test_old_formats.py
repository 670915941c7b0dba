"""format_1.zip is a run as release 0.1.0 wrote it, less its report. It is never regenerated."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import tinypareto
from tests.experiments import bars, drive
from tinypareto.settings.document import Document
from tinypareto.store.folder import Run


@pytest.fixture
def old(tmp_path):
    with ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(tmp_path)
    x, y = bars(90, 8)
    np.savez(tmp_path / "run" / "bars.npz", x=x, y=y)
    return tmp_path / "run"


def test_an_old_run_is_reported_picked_scored_and_exported(old, tmp_path):
    (entry,) = json.loads((old / "front.json").read_text())["models"]
    assert tinypareto.pick(old).model.entry().model_dump(mode="json") == entry
    assert entry["id"] in tinypareto.report(old).read_text()
    assert tinypareto.evaluate(old / "models" / entry["id"], old / "experiment.yaml").scores == entry["test"]
    bundle = tinypareto.export(old, entry["id"], out=tmp_path / "firmware")
    assert (bundle.path / "model.tflite").read_bytes() == (old / entry["artifacts"][0]).read_bytes()


def test_an_old_run_is_extended(old):
    before, values = Run.read(old), Document.read(old / "experiment.yaml").values
    values["data"]["path"], values["budget"] = str(old / "bars.npz"), {"trials": 5}
    after = drive(values, old)
    assert (len(after.trials), after.trials[:3]) == (5, before.trials)


def test_a_run_whose_splits_would_change_is_not_resumed(old):
    samples = Run.read(old).samples()
    np.savez(old / "samples.npz", **samples | {"test": samples["test"][1:]})
    values = Document.read(old / "experiment.yaml").values
    values["data"]["path"] = str(old / "bars.npz")
    with pytest.raises(tinypareto.UserError, match="splits the data in another way"):
        drive(values, old)
