"""A user's YAML file: its plain values, and the line that each key stands on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tinypareto.errors import KeyPath, UserError

MAX_BYTES = 256 * 1024
MAX_VALUES = 50_000  # with aliases expanded
MAX_DEPTH = 30


@dataclass(frozen=True)
class Document:
    values: dict[str, Any]
    path: Path | None = None
    lines: Mapping[KeyPath, int] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Document":
        try:
            with path.open("rb") as file:
                text = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UserError(f"Cannot read {path}: {error.strerror}.") from None
        if len(text) > MAX_BYTES:
            raise UserError(f"{path} is larger than {MAX_BYTES // 1024} KB, the limit for a YAML file.")
        values, lines = parse_yaml(text, str(path))
        if not isinstance(values, dict):
            raise UserError(f"{path} holds no settings. It should have lines of the form 'key: value'.")
        return cls(values, path, lines)

    @property
    def name(self) -> str:
        return self.path.stem if self.path else "experiment"

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Give each `UserError` that names a key its file and line."""
        try:
            yield
        except UserError as error:
            if not error.key:
                raise
            raise UserError(f"{self._place(error.key)}: {error}") from None

    def _place(self, key: KeyPath) -> str:
        # Pydantic puts the names of union branches among the keys; only the user's own keys are shown.
        known: KeyPath = ()
        value: Any = self.values
        for part in key:
            if part in (
                value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
            ):
                known, value = (*known, part), value[part]
        line = self.lines.get(known)
        name = ".".join(part for part in known if isinstance(part, str))
        return f"{self.path or 'experiment'}{f', line {line}' if line else ''}{f' ({name})' if name else ''}"


class _CoreSchema(SafeConstructor):
    """As in YAML 1.2's core schema, 2024-03-09 and 1_2 are text. They name classes and groups."""

    def whole_number(self, node: ScalarNode) -> Any:
        return node.value if "_" in node.value else self.construct_yaml_int(node)


_CoreSchema.add_constructor("tag:yaml.org,2002:timestamp", _CoreSchema.construct_yaml_str)
_CoreSchema.add_constructor("tag:yaml.org,2002:int", _CoreSchema.whole_number)


def parse_yaml(text: bytes | str, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """YAML 1.2 as plain values, and the line of each key."""
    lines: dict[KeyPath, int] = {}

    def note_lines(node: Node | None, key: KeyPath) -> None:
        if len(key) > MAX_DEPTH or len(lines) > MAX_VALUES:
            raise RecursionError
        children: list[tuple[str | int, Node, Node]] = []
        if isinstance(node, MappingNode):
            children = [(str(name.value), name, child) for name, child in node.value]
        elif isinstance(node, SequenceNode):
            children = [(index, child, child) for index, child in enumerate(node.value)]
        for name, start, child in children:
            lines[*key, name] = start.start_mark.line + 1
            note_lines(child, (*key, name))

    try:
        note_lines(YAML(typ="safe", pure=True).compose(text), ())
        loader = YAML(typ="safe", pure=True)
        loader.Constructor = _CoreSchema
        return loader.load(text), lines
    except RecursionError:
        raise UserError(
            f"{source} is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values."
        ) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem).split(" with value")[0]
        fix = "Check the indentation, brackets and keys."
        if "'\\t'" in problem:
            fix = "Indent with spaces, not tabs."
        elif "\xa0" in (getattr(error.problem_mark, "buffer", None) or ""):
            fix = "The file has no-break spaces, as text pasted from a web page does. Make them plain ones."
        raise UserError(f"{source}, line {line}: not valid YAML: {problem}. {fix}") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise UserError(f"{source} is not YAML in UTF-8: {str(error).splitlines()[0]}.") from None


def to_yaml(values: object) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.width = 110
    yaml.dump(values, text := StringIO())
    return text.getvalue()
