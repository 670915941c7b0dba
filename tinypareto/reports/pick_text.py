"""A picked model, for a terminal."""

from rich.console import Group
from rich.text import Text

from tinypareto.constraints.cost import COSTS, cost_of
from tinypareto.reports.pick import Pick
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import Scale
from tinypareto.reports.terminal import facts, knob_text
from tinypareto.reports.wording import amount


def pick_text(pick: Pick) -> Group:
    model = pick.model
    rows = {
        "Validation": f"{Scale(model.task, model.metric).listed(model.validation)} in "
        + WORDS[model.runtime].precision
        + ", on simulated data" * model.simulated,
        "Cost": ", ".join(amount(name, cost_of(model.cost, name)) for name in COSTS),
        "Knobs": knob_text(model.params) or "none was searched",
    }
    return Group(Text.assemble((model.id, "bold green"), f": {pick.reason}\n"), facts(rows.items()))
