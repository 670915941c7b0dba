"""Options and output that several subcommands share."""

from typing import Annotated, Any

from rich.console import Console, RenderableType
from typer import Option

from tinypareto.errors import UserError

Json = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, as in space.kernel=[3,5].")
]
DeviceName = Annotated[str | None, Option(help="A name from 'search devices', or a profile file.")]
RuntimeName = Annotated[
    str | None, Option(help="On the ESP32 family: tflm (TensorFlow Lite Micro) or c (generated C).")
]


def overrides(sets: list[str] | None) -> dict[str, Any]:
    found = {}
    for assignment in sets or ():
        key, equals, value = assignment.partition("=")
        if not equals or not key.strip():
            raise UserError(f"--set {assignment}: write KEY=VALUE, as in --set space.kernel=5.")
        found[key.strip()] = yaml_value(value, f"--set {assignment}")
    return found


def yaml_value(text: str, source: str) -> Any:
    from tinypareto.settings.document import parse_yaml

    return parse_yaml(text, source)[0]


def show(renderable: RenderableType) -> None:
    Console(highlight=False).print(renderable)
