"""The data's rate, given to the steps that count in hertz."""

from dataclasses import replace

from tinypareto.data.preprocess.short_time import ShortTime
from tinypareto.data.preprocess.step import Step
from tinypareto.errors import UserError
from tinypareto.settings.template import Template


def at_rate(steps: tuple[Template[Step], ...], rate: float | None) -> tuple[Template[Step], ...]:
    """As one of a step's settings, the rate is part of a candidate's key and ships with the model."""
    return tuple(_told(step, rate) if rate and issubclass(step.kind, ShortTime) else step for step in steps)


def _told(step: Template[Step], rate: float) -> Template[Step]:
    if "rate" in step.searched or step.fixed.get("rate") not in (None, rate):
        raise UserError(
            f"{step.kind.name}: its 'rate' is not the data's, which is {rate:g}. Remove it.",
            ("data", "preprocess"),
        )
    return replace(step, fixed={**step.fixed, "rate": float(rate)})
