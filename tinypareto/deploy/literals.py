"""Numbers and users' text as C and Markdown, where they must stay data."""

import re
from pathlib import Path
from textwrap import fill

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from numpy.typing import NDArray

_BYTES = [str(value) for value in range(256)]
_A_LINE = 26


def c_templates(folder: str) -> Environment:
    """The templates of one folder, with the literals below as filters."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates" / folder),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(c_bytes=c_bytes, c_string=c_string, c_float=c_float, c_floats=c_floats)
    return environment


def c_bytes(content: bytes) -> str:
    words = [_BYTES[value] for value in content]
    return "\n".join(f"    {','.join(words[at : at + _A_LINE])}," for at in range(0, len(words), _A_LINE))


def c_float(value: float) -> str:
    """The shortest literal that reads back as the same float32."""
    return f"{np.float32(value)!s}f"


def c_floats(table: NDArray[np.float32]) -> str:
    return fill(", ".join(map(c_float, table)), 110, initial_indent="    ", subsequent_indent="    ")


def c_string(text: str) -> str:
    """UTF-8. Three octal digits end an escape whatever follows, and leave no trigraph or comment."""
    content = text.encode(errors="backslashreplace")
    escaped = re.sub(rb"[^\w ,.:+=-]", lambda match: b"\\%03o" % match[0][0], content)
    return f'"{escaped.decode()}"'


def printable(text: str) -> str:
    """Line breaks and a terminal's control codes, spelled out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def markdown(text: object) -> str:
    """For the middle of a line, or a table's cell."""
    special = r"[\\`*\[\]<>&|~$@#]|:(?=//)|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda match: f"&#{ord(match[0])};", printable(str(text)))
