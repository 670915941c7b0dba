"""The one writer of a run folder."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from io import BytesIO
from itertools import product
from pathlib import Path

import numpy as np

from tinypareto.errors import UserError
from tinypareto.experiment.edits import differences
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.experiment.settings import Experiment
from tinypareto.settings.document import Document, to_yaml
from tinypareto.settings.knobs import Knob
from tinypareto.store.files import disk_faults, write_file, write_folder
from tinypareto.store.folder import EXPERIMENT, FRONT, RUN, SAMPLES, STUDY, Run, read_record
from tinypareto.store.lock import STARTING, locked
from tinypareto.store.records import FORMAT, RunRecord
from tinypareto.store.study import Study


class RunWriter:
    def __init__(self, path: Path, study: Study, folds: int) -> None:
        self.path, self.study = path, study
        self._saved = {file.stem.partition("-")[0] for file in path.glob("checkpoints/*-*.npz")}  # their keys
        self._folds = folds

    def save_record(self, record: RunRecord) -> None:
        write_file(self.path / RUN, record.model_dump_json(indent=1))

    def save_model(self, model_id: str, files: Mapping[str, bytes | str]) -> None:
        write_folder(self.path / "models" / model_id, files)

    def save_front(self, run: Run) -> None:
        models = [model.entry().model_dump() for model in run.front]
        front = {"format": FORMAT, "device": run.record.device, "simulated": run.record.data.simulated}
        write_file(self.path / FRONT, json.dumps(front | {"models": models}, indent=1))

    def save_checkpoint(self, key: str, fold: int, content: bytes) -> None:
        write_file(self._checkpoint(key, fold), content)
        self._saved.add(key)

    def checkpoint(self, key: str, fold: int) -> bytes | None:
        path = self._checkpoint(key, fold)
        return path.read_bytes() if path.exists() else None

    def keep_checkpoints(self, keys: set[str]) -> None:
        for key, fold in product(self._saved - keys, range(self._folds)):
            self._checkpoint(key, fold).unlink(missing_ok=True)
        self._saved &= keys

    def _checkpoint(self, key: str, fold: int) -> Path:
        return self.path / "checkpoints" / f"{key}-{fold}.npz"


@contextmanager
def open_run(
    path: Path,
    experiment: Experiment,
    record: RunRecord,
    knobs: Mapping[str, Knob],
    files: Mapping[str, bytes],
) -> Iterator[RunWriter]:
    """Lock the folder. A new one gets `record` and `files`; an old one must match the experiment."""
    with disk_faults(path), locked(path, RUN):
        resuming = (path / RUN).exists()
        if resuming:
            _refuse_changes(path, experiment, record, files[SAMPLES])
        else:
            (path / STARTING).touch()
            for leftover in path.glob(f"{STUDY}*"):
                leftover.unlink()
            for name, content in files.items():
                write_file(path / name, content)
        _remove_drafts(path)
        write_file(path / EXPERIMENT, to_yaml(experiment.written()))
        with closing(Study(path / STUDY, record, knobs)) as study:
            writer = RunWriter(path, study, record.data.folds)
            if not resuming:
                writer.save_record(record)
            (path / STARTING).unlink(missing_ok=True)
            yield writer


def _refuse_changes(path: Path, experiment: Experiment, record: RunRecord, samples: bytes) -> None:
    old = read_record(path)
    # Parsing fills in the default of any setting that the run's own release did not have.
    before, stored = old.data.fingerprint, parse_experiment(Document(old.experiment))
    changes = [
        f"{key} {change}"
        for key, change in differences(stored.written(), experiment.written())
        # These may move or be renamed: their content is compared instead.
        if not key.startswith("budget.")
        and key not in ("data.path", "data.test.path", "data.group", "start_from.path")
    ]
    changes += [
        f"the data's {part} differ" for part, now in record.data.fingerprint.items() if before[part] != now
    ]
    with np.load(path / SAMPLES) as theirs, np.load(BytesIO(samples)) as ours:
        if not changes and not all(
            np.array_equal(theirs[rows], ours[rows]) for rows in ("validation", "test")
        ):
            changes.append("this release splits the data in another way (see the changelog)")
    if changes:
        listed = "".join(f"\n  {change}" for change in changes)
        raise UserError(
            f"{path} holds a run of another experiment, and was left as it is:{listed}\n"
            "Undo the change to resume it, or choose a new folder with --out."
        )


def _remove_drafts(path: Path) -> None:
    for draft in [*path.glob(".*.draft"), *path.glob("*/.*.draft")]:
        if draft.is_dir():
            shutil.rmtree(draft)
        else:
            draft.unlink(missing_ok=True)
