"""Files whose names give their label or their group, by a pattern such as {label}_{group}_*."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tinypareto.data.dataset import SampleSpec
from tinypareto.data.readers import folders
from tinypareto.data.readers.layout import by_part, folders_below, part_of, telling
from tinypareto.data.readers.source import Source
from tinypareto.data.settings import FOLDER, NAME_FIELD, DataSettings
from tinypareto.errors import UserError

SUFFIXES: tuple[str, ...] = ()  # no single file holds these labels
KEY = ("data", "names")


def list_parts(root: Path) -> tuple[dict[Path, None], dict[Path, None]]:
    files = folders.list_samples(root)
    return by_part(dict.fromkeys(files), {file: part_of(folders_below(root, file)) for file in files})


def read_listing(
    listing: dict[Path, None], root: Path, settings: DataSettings, spec: SampleSpec | None
) -> Source:
    assert settings.names is not None
    found = {file: fields_of(file, settings.names) for file in listing}
    labels = {}
    for file, fields in found.items():
        if fields is None:
            raise UserError(
                f"{file} does not match 'names: {settings.names}'. Change the pattern, or move the file.", KEY
            )
        if not (candidates := [fields["label"]] if "label" in fields else telling(folders_below(root, file))):
            raise UserError(f"{file} is in no class's folder. Add {{label}} to 'names'.", KEY)
        labels[file] = candidates[0]
    source = folders.read_listing(labels, root, settings, spec)
    if "{group}" not in settings.names or settings.group in (False, FOLDER):
        return source
    groups = [(found[file] or {})["group"] for file in folders.selected_files(labels, settings)]
    return replace(source, groups=source.spread(np.array(groups)), folders=None)


def fields_of(file: Path, pattern: str) -> dict[str, str] | None:
    """A field takes as little as it can. The pattern may leave out the suffix, and may begin with folders."""
    parts = NAME_FIELD.split(pattern)
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = ("[^/]*" if field == "*" else f"(?P<{field[1:-1]}>[^/]+?)" for field in parts[1::2])
    tail = file.parts[-1 - pattern.count("/") :]
    name = "/".join(tail)
    if not pattern.lower().endswith(file.suffix.lower()):
        name = name.removesuffix(file.suffix)
    found = re.fullmatch("".join(parts), name, re.IGNORECASE)
    return found.groupdict() if found else None
