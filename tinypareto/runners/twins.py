"""One training, exported for each runtime that it fits."""

from dataclasses import dataclass

from tinypareto.runners.jobs import Exported


@dataclass(frozen=True)
class Twinned(Exported):
    """The export in the cheapest runtime, with those in the others."""

    twins: tuple[Exported, ...]


def exports_of(result: Exported) -> tuple[Exported, ...]:
    return (result, *result.twins) if isinstance(result, Twinned) else (result,)
