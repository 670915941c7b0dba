"""A sweep's result in the terminal."""

from rich.text import Text

from tinypareto.store.sweep import Sweep


def sweep_text(sweep: Sweep) -> Text:
    return Text("\n".join(f"Mean over the groups: {scores.mean}" for scores in sweep.each_group))
