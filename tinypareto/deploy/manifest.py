"""`model.json`: what an exported model is, scores and costs, and how to feed it."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import Field, ValidationError

from tinypareto.constraints.cost import Cost
from tinypareto.constraints.device import Device
from tinypareto.errors import UserError
from tinypareto.objectives.task import Decoder, Scores
from tinypareto.objectives.tasks import TASKS
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Params

MANIFEST = "model.json"
MODEL = "model.tflite"


class FrontModel(Settings):
    """One entry of `front.json`."""

    id: str
    runtime: str
    params: Params
    validation: Scores  # in the runtime's precision, on held-out folds
    test: dict[str, Any]  # the shipped file's scores, `samples`, and the `interval` of the objective
    cost: Cost
    artifacts: tuple[str, ...]


class Manifest(FrontModel):
    format: Literal[1] = 1
    experiment: str
    device: Device
    task: str
    metric: str
    classes: tuple[str, ...]
    decoding: dict[str, Any] = Field(default_factory=dict)  # the other fields of the task's `Decoder`
    data: dict[str, Any]  # the `DataSettings` that say how to read new recordings
    preprocess: dict[str, Any]  # a `FittedPipeline`
    rate: float | None
    simulated: bool
    quantization: Literal["ptq", "qat", "none"]
    validation_method: str
    test_kernels: str
    sha256: str | None = None  # of model.tflite, or of model.xml and then model.bin; the bundle fills it in

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        except OSError:
            raise UserError(
                f"{folder} has no {MANIFEST}. Name a model's folder, such as RUN/models/m017."
            ) from None
        except ValidationError:
            raise UserError(
                f"{folder / MANIFEST} is damaged, or was written by a later tinypareto."
            ) from None

    def decoder(self) -> Decoder:
        return TASKS[self.task].decoder_kind.parse({**self.decoding, "classes": self.classes})

    def for_bundle(self, files: Iterable[bytes]) -> "Manifest":
        """Tied to the network's `files`, and free of this machine's paths."""
        return self.model_copy(update={"data": _without_paths(self.data), "sha256": digest(files)})

    def entry(self) -> FrontModel:
        return FrontModel(**{name: getattr(self, name) for name in FrontModel.model_fields})


class BareManifest(Settings):
    """`model.json` of a .tflite file from elsewhere, whose data and scores are unknown."""

    format: Literal[1] = 1
    runtime: str
    device: Device
    cost: Cost


def digest(files: Iterable[bytes]) -> str:
    return sha256(b"".join(files)).hexdigest()


def _without_paths(data: dict[str, Any]) -> dict[str, Any]:
    """Labels and groups of an .npy file may be named by a path. New data has its own beside it."""
    names = {key: PurePath(data[key]) for key in ("x", "y", "group") if isinstance(data.get(key), str)}
    return data | {
        key: name.name
        for key, name in names.items()
        if name.is_absolute() or name.suffix.lower() == ".npy" or ".." in name.parts
    }
