"""Opening an experiment, for the commands that take one."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tinypareto.experiment.edits import overridden
from tinypareto.settings.document import Document

Source = str | PathLike[str] | Mapping[str, Any]  # a YAML file, or the same as a dict


def open_document(source: Source, overrides: Mapping[str, Any] | None) -> Document:
    document = Document(dict(source)) if isinstance(source, Mapping) else Document.read(Path(source))
    return overridden(document, overrides or {})
