"""Finding the model that a user names, and leaving their files alone."""

from os import PathLike
from pathlib import Path

from tinypareto.deploy.backends import BACKENDS
from tinypareto.deploy.manifest import MANIFEST
from tinypareto.errors import UserError, suggest
from tinypareto.store.folder import RUN

Location = str | PathLike[str]


def find_model(source: Path, model_id: str | None) -> Path:
    """A model's folder, or a .tflite file that has none."""
    if not (source / RUN).is_file():
        if model_id is not None:
            raise UserError(
                f"{source} is no run folder, so it has no model '{model_id}'. Name a run, or no id."
            )
        own = any(source.name in backend.files for backend in BACKENDS.values())
        return source.parent if own and source.with_name(MANIFEST).is_file() else source
    ids = sorted(file.parent.name for file in source.glob(f"models/[bm]*/{MANIFEST}"))
    if not ids:
        raise UserError(f"The run in {source} has exported no model yet. Let 'search run' finish.")
    if model_id is None:
        raise UserError(f"{source} is a run. Name one of its models, such as {source / 'models' / ids[-1]}.")
    if model_id not in ids:
        raise UserError(f"{source} has no exported model '{model_id}'. {suggest(model_id, ids)}")
    return source / "models" / model_id


def holds(path: Path, content: bytes | str) -> bool:
    return path.is_file() and path.read_bytes() == (content.encode() if isinstance(content, str) else content)
