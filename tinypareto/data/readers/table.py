"""A CSV or TSV file as spreadsheets and loggers save it: its header, its cells and its numbers."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from tinypareto.data.readers.source import PATH_KEY
from tinypareto.errors import UserError, suggest

SUFFIXES = (".csv", ".tsv")
MAX_BYTES = 1024**3
MAX_COLUMNS = 2**16
DELIMITERS = "\t;,|"  # a tie goes to the first: decimal commas can split every row evenly too
HEAD = 200  # the rows that show the delimiter and the header
BLOCK_CELLS = 2**20
NUMBER = re.compile(r"[-+\u2212]?(\d[\d.,' \xa0\u202f]*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
DECIMAL_COMMA = re.compile(r"[-+\u2212]?\d*,\d+(e[-+]?\d+)?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")

Row = tuple[int, list[str]]  # the line's number, and its cells


def plain(name: str) -> str:
    """Names that differ only in case, spacing or a closing full stop are the same."""
    return "_".join(
        unicodedata.normalize("NFKC", name).casefold().removesuffix(".").replace("_", " ").split()
    )


@dataclass(frozen=True, eq=False)
class Table:
    path: Path
    columns: dict[str, NDArray[Any]]  # text, stripped; without a header they are named 1, 2, ...
    lines: NDArray[np.int64]
    decimal_comma: bool

    def find(self, name: str) -> str | None:
        if name in self.columns:
            return name
        return next((own for own in self.columns if plain(own) == plain(name)), None)

    def require(self, name: str, setting: str) -> str:
        if (own := self.find(name)) is None:
            raise UserError(
                f"{self.path} has no column '{name}'. Set '{setting}' to one that it has. "
                f"{suggest(name, self.columns)}",
                ("data", setting),
            )
        return own

    def is_numeric(self, name: str) -> bool:
        """Whether most cells begin as numbers, so that the others are faults, or units, and not words."""
        cells = self.columns[name]
        shown = [cell for cell in cells[:: len(cells) // HEAD + 1].tolist() if cell]
        return 2 * sum(bool(NUMBER.fullmatch(cell.strip("%$€£ \xa0"))) for cell in shown) > len(shown)

    def numbers(self, name: str) -> NDArray[np.float64]:
        cells = self.columns[name]
        commas = np.strings.find(cells, ",") >= 0
        if self.decimal_comma or commas.any():
            marked = np.strings.find(cells, ".") >= 0 if self.decimal_comma else commas
            if marked.any() and all(map(THOUSANDS.fullmatch, cells[marked].tolist())):
                rule = "could be a fraction or count thousands. Save numbers without thousands separators"
                raise self.fault(name, int(marked.argmax()), rule)
            cells = np.strings.replace(cells, ",", ".")
        cells = np.strings.replace(cells, "\u2212", "-")
        try:
            values = cells.astype(np.float64)
        except ValueError:
            values = np.array([_number(cell) for cell in cells.tolist()])
        if not (finite := np.isfinite(values)).all():
            rule = (
                "is no plain, finite number. Fill or remove the row, and drop units and thousands separators"
            )
            raise self.fault(name, int(finite.argmin()), rule)
        return values

    def fault(self, name: str, row: int, rule: str) -> UserError:
        cell = f"'{self.columns[name][row]:.80}'" if self.columns[name][row] else "an empty cell"
        return UserError(f"{self.path}, line {self.lines[row]}, column '{name}': {cell} {rule}.", PATH_KEY)


def read_table(path: Path, expected: Collection[str]) -> Table:
    """A row that has one of the `expected` names is the header."""
    text = _text(path)
    try:
        delimiter = max(DELIMITERS, key=lambda delimiter: _evenness(text[: 2**22], delimiter))
        rows = _rows(text, delimiter)
        head = list(islice(rows, HEAD))
        header, first = _header([cells for _, cells in head], expected)
        if len(header) > MAX_COLUMNS:
            raise UserError(f"{path} is past the limit of {MAX_COLUMNS:,} columns.", PATH_KEY)
        blocks = [_block(path, head[first:], header)]
        while more := list(islice(rows, BLOCK_CELLS // (len(header) + 1))):
            blocks.append(_block(path, more, header))
    except csv.Error as error:
        raise UserError(
            f"Cannot read {path}: {error}. Look for a quote that is not closed.", PATH_KEY
        ) from None
    lines, cells = map(np.concatenate, zip(*blocks, strict=True))
    if not len(lines):
        raise UserError(f"{path} has no rows of data.", PATH_KEY)
    columns: dict[str, NDArray[Any]] = {}
    for index, name in enumerate(header):
        if name in columns:
            raise UserError(f"{path} has two columns named '{name}'. Rename one.", PATH_KEY)
        if (cells[:, index] != "").any():
            columns[name or (str(index + 1) if index else "index")] = cells[:, index]
    commas = list(filter(DECIMAL_COMMA.fullmatch, cells[:HEAD].ravel().tolist()))
    decimal_comma = bool(commas) and (delimiter == ";" or not all(map(THOUSANDS.fullmatch, commas)))
    return Table(path, columns, lines, decimal_comma)


def _text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is past the limit of 1 GB for a table. Save it as .npy files.", PATH_KEY)
        text = from_bytes(path.read_bytes(), threshold=10, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.", PATH_KEY) from None
    if text is None or "\0" in str(text):
        raise UserError(f"{path} is no text in a known encoding. Save it as CSV in UTF-8.", PATH_KEY)
    return str(text)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    # A StringIO would hold four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


def _evenness(text: str, delimiter: str) -> int:
    """How many of the first rows the delimiter splits into equally many cells."""
    widths = Counter(len(cells) for _, cells in islice(_rows(text, delimiter), HEAD) if len(cells) > 1)
    return max(widths.values(), default=0) if delimiter in text else 0


def _header(head: list[list[str]], expected: Collection[str]) -> tuple[list[str], int]:
    """The columns' names, and the first row of data. Rows above the header are titles."""
    rows = [[cell.strip() for cell in cells] for cells in head] or [[]]
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    full = [
        row
        for row, count in enumerate(filled)
        if count >= max(usual - (not rows[row][:1] or not rows[row][0]), 1)
    ]
    if not full:
        return [], len(rows)
    words = {plain(name) for name in expected if not NUMBER.fullmatch(name)}
    for row in full[:10]:
        names = [plain(cell) for cell in rows[row]]
        below = {plain(cell) for cells in rows[row + 1 : row + 50] if cells != rows[row] for cell in cells}
        if words & set(names) - below:
            break
    else:
        row = full[0]
        numbers = [cell for cell in rows[row] if NUMBER.fullmatch(cell)]
        counted = len(numbers) > 2 and numbers == list(map(str, range(len(numbers))))  # as pandas names them
        if 2 * len(numbers) >= filled[row] and not (
            counted or (numbers[2:] and set(numbers) <= set(expected))
        ):
            return [str(index + 1) for index in range(len(rows[row]))], row
    return [rows[row][0].removeprefix("# "), *rows[row][1:]], row + 1


def _block(path: Path, rows: list[Row], header: list[str]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    width = len(header)
    for line, cells in rows:
        if len(cells) != width:
            if "".join(cells[width:]).strip() or any(header[len(cells) + 1 :]):
                raise UserError(
                    f"{path}, line {line}: it has {len(cells)} cells, but the table has {width} columns. "
                    "Correct or remove it. With decimal commas, separate the cells by semicolons.",
                    PATH_KEY,
                )
            cells[:] = [*cells, *[""] * width][:width]
    block = np.strings.strip(np.array([cells for _, cells in rows], StringDType()).reshape(len(rows), width))
    lines = np.array([line for line, _ in rows], np.int64)
    named = not all(name.isdecimal() for name in header)
    keep = (block != np.array(header, StringDType())).any(axis=1) | (
        not named
    )  # joined files repeat the header
    return lines[keep], block[keep]


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
