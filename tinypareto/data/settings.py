"""The `data` and `validation` blocks of an experiment."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tinypareto.errors import suggest
from tinypareto.settings.base import Settings

GRID_AXES = ("time", "range", "doppler", "frequency", "height", "width")
CHANNEL_AXES = ("channel", "antenna", "sensor", "feature")
AXES = ("sample", *GRID_AXES, *CHANNEL_AXES, "iq")
EACH_GROUP = "each_group"
NAME_FIELD = re.compile(r"(\{label\}|\{group\}|\*)")
MAX_NAME_FIELDS = 8
FOLDER = "folder"  # as a group: the folder of each file's recording


def label_text(value: object) -> str:
    """Labels and groups are compared as text, so that 7, 7.0 and "7" are the same one."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, str | int | float):
        raise ValueError(f"{value!r:.60} is not a label. Write a word or a number.")
    return str(value)


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _refuse_repeats(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"'{name}' is listed {count} times. List it once.")


Label = Annotated[str, BeforeValidator(label_text)]
Labels = Annotated[tuple[Label, ...], BeforeValidator(_listed), Field(min_length=1)]


class SimulatorSettings(Settings):
    name: Literal["uwb_cabin", "uwb_room"]
    recordings: int = Field(900, ge=20, le=20_000)
    sessions: int = Field(30, ge=1)
    seed: int = Field(0, ge=0)
    sequence: bool = False  # in the room: a session's recordings follow the same people through time

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, raw: Any) -> Any:
        return {"name": raw} if isinstance(raw, str) else raw

    @model_validator(mode="after")
    def _fill_sessions(self) -> Self:
        if self.sessions > self.recordings:
            raise ValueError(
                f"{self.recordings} recordings cannot fill {self.sessions} sessions. Lower 'sessions'."
            )
        if self.sequence and self.name != "uwb_room":
            raise ValueError("only 'uwb_room' simulates a sequence. Remove 'sequence'.")
        return self


class SealedTestSettings(Settings):
    """Which samples are the test set. `x`, `y`, `group` and `camera` name the arrays of `path`."""

    groups: Labels | None = None
    path: Path | None = None
    fraction: float | None = Field(None, gt=0, lt=1)
    count: int | None = Field(None, ge=1)  # of groups
    each_group: Literal[True] | None = None  # a search for each group, with that group as its test set
    x: str | None = None
    y: str | None = None
    group: str | None = None
    camera: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, raw: Any) -> Any:
        if isinstance(raw, str) and raw.lower() != EACH_GROUP:
            raise ValueError(
                f"'{raw:.60}' is no test set. Write {EACH_GROUP}, or {{groups: [...]}} or the like."
            )
        return {EACH_GROUP: True} if isinstance(raw, str) else raw

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (
            sum(
                way is not None
                for way in (self.groups, self.path, self.fraction, self.count, self.each_group)
            )
            != 1
        ):
            raise ValueError("give exactly one of 'groups', 'path', 'fraction', 'count' and 'each_group'.")
        if self.path is None and (self.x or self.y or self.group or self.camera):
            raise ValueError("'x', 'y', 'group' and 'camera' name the arrays of a test 'path'. Remove them.")
        return self


class WindowSettings(Settings):
    """Both count rows. By default, windows overlap by half."""

    length: int = Field(ge=2, le=2**23)
    hop: int = Field(ge=1, le=2**31)

    @model_validator(mode="before")
    @classmethod
    def _from_length(cls, raw: Any) -> Any:
        raw = raw if isinstance(raw, dict) else {"length": raw}
        length = raw.get("length")
        return {"hop": max(length // 2, 1) if isinstance(length, int) else 1, **raw}


class SizeSettings(Settings):
    height: int = Field(ge=1, le=2**16)
    width: int = Field(ge=1, le=2**16)

    @model_validator(mode="before")
    @classmethod
    def _from_side(cls, raw: Any) -> Any:
        if isinstance(raw, list | str):
            raise ValueError("it should be one side, or {height: ..., width: ...}.")
        return raw if isinstance(raw, dict) else {"height": raw, "width": raw}


class DataSettings(Settings):
    path: Path | None = None
    simulate: SimulatorSettings | None = None
    x: str | Labels = "x"  # an array, or the columns of a table
    y: Label = "y"
    axes: tuple[str, ...] | None = None
    group: str | Literal[False] | None = None  # None finds them: an array such as 'session', or folders
    camera: str | None = None  # None takes an array that is named so
    test: SealedTestSettings | None = None
    classes: dict[Label, Labels] | tuple[Label, ...] | None = None
    rate: float | None = Field(None, gt=0)  # scans or samples a second
    bin_length: float | None = Field(None, gt=0)  # metres from one range bin to the next
    first_bin: float | None = None  # metres to the middle of range bin 0
    color: Literal["rgb", "grey"] | None = None
    size: SizeSettings | None = None  # at which image files are loaded
    names: str | None = Field(None, max_length=255)  # a pattern of the files' names
    recording: str | None = None  # the array or column that says which recording a row is from
    window: WindowSettings | None = None
    length: int | None = Field(None, ge=1, le=2**23)  # the rows that each recording is padded or cut to

    @field_validator("names", mode="before")
    @classmethod
    def _check_names(cls, names: object) -> object:
        if names is None:
            return None
        parts = NAME_FIELD.split(names) if isinstance(names, str) else [""]
        named = [field for field in parts[1::2] if field != "*"]
        if not named or {"{", "}"} & set("".join(parts[::2])) or not all(parts[2:-1:2]):
            raise ValueError(
                "it should be a quoted pattern of {label}, {group} and *, with characters between them, "
                'such as "{label}_{group}_*".'
            )
        if len(parts) // 2 > MAX_NAME_FIELDS:
            raise ValueError(
                f"it is past the limit of {MAX_NAME_FIELDS} fields. One * can stand for several."
            )
        _refuse_repeats(named)
        return names

    @field_validator("color", mode="before")
    @classmethod
    def _either_spelling(cls, color: object) -> object:
        return "grey" if color == "gray" else color

    @field_validator("axes")
    @classmethod
    def _check_axes(cls, axes: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if axes is None:
            return None
        for axis in axes:
            if axis not in AXES:
                raise ValueError(f"unknown axis '{axis}'. {suggest(axis, AXES)}")
        _refuse_repeats(axis for axis in axes if axis not in CHANNEL_AXES)
        return axes if "sample" in axes else ("sample", *axes)

    @field_validator("classes", mode="before")
    @classmethod
    def _list_a_lone_class(cls, classes: object) -> object:
        return classes if classes is None or isinstance(classes, dict) else _listed(classes)

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, classes: dict[str, tuple[str, ...]] | tuple[str, ...] | None) -> object:
        if classes is not None:
            if not classes:
                raise ValueError("it lists no class. List some, or remove 'classes'.")
            merged = classes.values() if isinstance(classes, dict) else [classes]
            _refuse_repeats(label for labels in merged for label in labels)
        return classes

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.path is None) == (self.simulate is None):
            raise ValueError("give exactly one of 'path' (a file or a folder) and 'simulate: uwb_cabin'.")
        if self.test and self.test.groups and self.group is False and not self.simulate:
            raise ValueError("the test set is given by groups, but 'group' is false. Remove one of them.")
        if self.window and self.length:
            raise ValueError("'window' and 'length' both set a sample's length. Remove one of them.")
        if self.recording and not self.window:
            raise ValueError("'recording' says where windows must end. Add 'window', or make it the 'group'.")
        if self.simulate and (self.window or self.length or self.names):
            raise ValueError("'window', 'length' and 'names' apply to files, not to the simulator.")
        return self

    @property
    def selection(self) -> dict[str, str] | None:
        """The class of each selected label, in the order of the classes. None selects all."""
        if isinstance(self.classes, dict):
            return {label: name for name, labels in self.classes.items() for label in labels}
        return None if self.classes is None else {label: label for label in self.classes}

    def anchored(self, folder: Path) -> "DataSettings":
        """The same settings with absolute paths; relative ones start at `folder`."""

        def anchor(path: Path | None) -> Path | None:
            # Path.expanduser raises on a name such as '~data.npz', and resolve would leave a linked .npy
            # without the labels beside it.
            return path and Path(os.path.abspath(folder / os.path.expanduser(path)))  # noqa: PTH100, PTH111

        test = self.test and self.test.model_copy(update={"path": anchor(self.test.path)})
        return self.model_copy(update={"path": anchor(self.path), "test": test})


class ValidationSettings(Settings):
    split: Literal["auto", "random", "groups", "blocks"] = "auto"
    folds: int | None = Field(None, ge=1, le=100)  # 1 is a single holdout
    repeats: int | None = Field(None, ge=2, le=1000)  # random splits that score the best model's recipe
