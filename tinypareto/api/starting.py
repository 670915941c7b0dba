"""`init` and `schema`."""

import json
import os
from pathlib import Path
from typing import Any

from tinypareto.api.places import Location
from tinypareto.data.guess import describe
from tinypareto.data.loading import load_dataset
from tinypareto.data.settings import DataSettings
from tinypareto.errors import UserError
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.experiment.schema import experiment_schema
from tinypareto.experiment.starter import SCHEMA_FILE, commented, task_for, usual_handling
from tinypareto.runners.plan import Plan
from tinypareto.search_spaces.defaults import default_space
from tinypareto.settings.document import Document
from tinypareto.store.files import write_file


def schema() -> dict[str, Any]:
    """The JSON Schema of experiment files."""
    return experiment_schema()


def init(data: Location, *, out: Location | None = None, device: str = "esp32") -> Path:
    """Look at the data, and write an experiment that runs on it, with the schema beside it."""
    path = Path(os.path.abspath(data))  # noqa: PTH100 (a linked .npy has its labels beside the link)
    file = Path(out) if out else Path(f"{path.stem}.yaml")
    if file.exists():
        raise UserError(f"{file} exists, and was left as it is. Name a new file with --out.")
    found = describe(path)
    block, task = found["data"], task_for(found["labels"])
    dataset = load_dataset(DataSettings.parse(block), found["labels"])
    steps, training = usual_handling(dataset)
    block |= {"preprocess": steps} if steps else {}
    varied = {"training": training} if training else {}
    plan = Plan.make(parse_experiment(Document({"data": block, "task": task, "device": device, **varied})))
    limits, summary = plan.problem.experiment.limits, plan.overview.data
    values = {
        "data": _from_folder(block, file.resolve().parent),
        "task": task,
        "space": default_space(summary.input_shape, task, limits),
        **varied,
        "device": device if device == plan.overview.device else _relative(device, file.resolve().parent),
        "constraints": {name: f"{getattr(limits, name) // 1024}KB" for name in ("ram", "flash")},
        "budget": "5min",
    }
    size = "x".join(map(str, summary.sample_shape))
    try:
        write_file(file, commented(values, f"For {len(dataset):,} samples of {size}, from `search init`."))
        write_file(file.with_name(SCHEMA_FILE), json.dumps(experiment_schema()))
    except OSError as error:
        raise UserError(f"Cannot write {file}: {error.strerror}.") from None
    return file


def _from_folder(block: dict[str, Any], folder: Path) -> dict[str, Any]:
    return block | {
        key: _relative(value, folder) if key == "path" else _from_folder(value, folder)
        for key, value in block.items()
        if key in ("path", "test")
    }


def _relative(path: str, folder: Path) -> str:
    """A path below the experiment's folder moves with it."""
    whole = Path(path).absolute()
    return str(whole.relative_to(folder) if whole.is_relative_to(folder) else whole)
