"""Reading a `space`: a family, layers of one's own, a KerasTuner function, or a list of these."""

from pathlib import Path
from typing import Any

from tinypareto.errors import KeyPath, UserError, suggest
from tinypareto.experiment.blocks import anchored, named_block
from tinypareto.search_spaces.custom.pieces import Custom
from tinypareto.search_spaces.custom.reading import read_custom
from tinypareto.search_spaces.families import FAMILIES
from tinypareto.search_spaces.hypermodel.space import HyperModel, Source
from tinypareto.search_spaces.mixture import Mixture
from tinypareto.search_spaces.mobilenet import HUB
from tinypareto.search_spaces.networks import FAMILY, Members, Networks

MAX_SPACES = 12


def parse_space(raw: object, folder: Path = Path(), key: KeyPath = ("space",)) -> Networks:
    """Paths in it are relative to `folder`."""
    if not isinstance(raw, list):
        return _one(raw, folder, key)
    if not 1 <= len(raw) <= MAX_SPACES:
        raise UserError(f"it lists {len(raw)} spaces. List 1 to {MAX_SPACES}.", key)
    spaces = tuple(_one(entry, folder, (*key, at)) for at, entry in enumerate(raw))
    return Mixture(spaces) if len(spaces) > 1 else spaces[0]


def _one(raw: object, folder: Path, key: KeyPath) -> Networks:
    block = dict(raw) if isinstance(raw, dict) else {FAMILY: raw}
    if "hypermodel" in block:
        source = Source.parse(block, key)
        return HyperModel(source.model_copy(update={"folder": anchored(source.folder, folder)}), key)
    name, names = block.get(FAMILY), [*FAMILIES, Custom.name]
    if FAMILY not in block:
        raise UserError(f"'{FAMILY}' is missing. Add one of: {', '.join(names)}.", key)
    if isinstance(name, list):
        raise UserError("to search several families, list them under 'space' itself.", (*key, FAMILY))
    if str(name).lower() not in names:
        raise UserError(f"{name!r:.60} is not known here. {suggest(name, names)}", (*key, FAMILY))
    if str(name).lower() == Custom.name:
        return read_custom({field: value for field, value in block.items() if field != FAMILY}, key)
    return Members(named_block(FAMILIES, FAMILY, _with_anchored_weights(block, folder), key, ""))


def _with_anchored_weights(space: dict[str, Any], folder: Path) -> dict[str, Any]:
    if not space.get("weights"):
        return space
    sources = space["weights"] if isinstance(space["weights"], list) else [space["weights"]]
    paths = [anchored(name, folder) if isinstance(name, str) and name != HUB else name for name in sources]
    return space | {"weights": paths}
