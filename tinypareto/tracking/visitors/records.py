"""The record that a camera writes for a frame, and files of them as JSON lines."""

from base64 import b64decode
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from tinypareto.errors import UserError
from tinypareto.settings.base import readable

MOST_BYTES = 16 * 1024**2  # of a line, and of a request
LONGEST_NAME = 64
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$", max_length=LONGEST_NAME)]
Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]


class _Strict(BaseModel):
    # An unknown key is refused, so that no image can ride along.
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Person(_Strict):
    box: tuple[Pixel, Pixel, Pixel, Pixel]  # left, top, right, bottom
    score: float
    vector: str  # signed bytes in base64; only their direction counts

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        if self.box[0] >= self.box[2] or self.box[1] >= self.box[3]:
            raise ValueError(f"the box {list(self.box)} has no area. Give left, top, right and bottom.")
        return self

    @field_validator("vector")
    @classmethod
    def _has_a_direction(cls, text: str) -> str:
        values = b64decode(text, validate=True)
        if len(values) > 8192 or not values.strip(b"\0"):
            raise ValueError("a vector is 1 to 8,192 signed bytes in base64, not all zero.")
        return text


class Record(_Strict):
    """A frame. One with no people is a heartbeat."""

    format: Literal[1]
    camera: Name
    stream: Name
    frame: int = Field(ge=0, lt=2**53)
    time: float = Field(ge=0, lt=1e10)  # Unix seconds
    embedder: Name
    people: list[Person] = Field(max_length=1000)

    @property
    def identity(self) -> tuple[str, str, int]:
        return self.camera, self.stream, self.frame


def parse_record(line: str | bytes, place: str) -> Record:
    try:
        return Record.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            raise NotJsonError(f"{place} is not JSON. Each line must be one record.") from None
        if first["type"] == "extra_forbidden":
            raise UserError(f"{place} has the key {first['loc'][-1]!r:.60}, which no record has.") from None
        fault = readable(error, ())
        raise UserError(", ".join([place, *map(str, fault.key)]) + f": {fault}") from None


class NotJsonError(UserError):
    pass


def read_lines(path: Path, notes: list[str]) -> Iterator[Record]:
    """A last line that is still being written is left out, with a note."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(MOST_BYTES), ""), 1):
            if len(line) == MOST_BYTES:
                raise UserError(
                    f"Line {number} of {path} is longer than 16 MB. Each line must be one record."
                )
            try:
                if line.strip():
                    yield parse_record(line, f"Line {number} of {path}")
            except NotJsonError:
                if line.endswith("\n") or not line.startswith("{"):
                    raise
                notes.append(f"Line {number} is unfinished, and was left out.")
                return
