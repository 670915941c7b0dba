"""Sizes, counts and durations as people write and read them."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import BeforeValidator, Field

_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmg", 1) for suffix in ("", "b", "ib")
}
_COUNTS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_SECONDS |= {
    f"{word}{s}": n for word, n in (("second", 1), ("minute", 60), ("hour", 3600)) for s in ("", "s")
}


def _reader(units: dict[str, int] | dict[str, float], example: str) -> Callable[[object], float]:
    def read(value: object) -> float:
        match = re.fullmatch(
            r"(\d+\.?\d*(?:e[+-]?\d{1,2})?|\.\d+)\s*([a-z]*)", str(value).strip().lower().replace("_", "")
        )
        if not match or match[2] not in units:
            raise ValueError(f"cannot read {value!r:.60}. Write {example}.")
        return float(match[1]) * units[match[2]]

    return read


read_seconds = _reader(_SECONDS, "a time with its unit, such as 500ms, 90s, 3min or 1h")


def read_bytes(value: object) -> int:
    return int(_reader(_BYTES, "a size such as 4096, 100KB or 1.5MB")(value))


def read_count(value: object) -> int:
    return round(_reader(_COUNTS, "a count such as 5000, 200K or 20M")(value))


Bytes = Annotated[int, BeforeValidator(read_bytes), Field(gt=0)]
Count = Annotated[int, BeforeValidator(read_count), Field(gt=0)]
Seconds = Annotated[float, BeforeValidator(read_seconds), Field(gt=0)]


def show_bytes(size: float) -> str:
    if size < 1024:
        return f"{size:.0f} B"
    return f"{size / 1024:.1f} KB" if size < 1024**2 else f"{size / 1024**2:.2f} MB"


def show_count(count: float) -> str:
    if count < 1000:
        return f"{count:.0f}"
    return f"{count / 1e3:.1f} K" if count < 1e6 else f"{count / 1e6:.2f} M"


def show_seconds(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:.1f} min"
