"""The runs that one experiment file stands for."""

import re
from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

from tinypareto.data.labels import in_order
from tinypareto.data.loading import load_dataset
from tinypareto.data.settings import SealedTestSettings
from tinypareto.errors import UserError
from tinypareto.experiment.parsing import parse_experiment
from tinypareto.experiment.settings import Experiment
from tinypareto.experiment.sweeps import MAX_RUNS, variants
from tinypareto.settings.document import Document
from tinypareto.settings.knobs import show_value
from tinypareto.store.sweep import Member

FOLDER_LENGTH = 80


class Part(NamedTuple):
    member: Member | None  # None where the file is one run
    experiment: Experiment
    document: Document  # for the line of an error


def parts_of(document: Document, fixed: Collection[str]) -> list[Part]:
    """A run for each combination of a sweep, and in it for each group under `test: each_group`."""
    with document.blame():
        combinations = variants(document, fixed)
    parts = []
    for settings, variant in combinations:
        with variant.blame():
            for group, experiment in _by_group(parse_experiment(variant)):
                if label := _label(settings | ({} if group is None else {"test": group})):
                    member = Member(folder=_folder(label), settings=settings, group=group)
                    parts.append(
                        Part(member, replace(experiment, name=f"{experiment.name}, {label}"), variant)
                    )
                else:
                    parts.append(Part(None, experiment, variant))
    return parts


def _by_group(experiment: Experiment) -> list[tuple[str | None, Experiment]]:
    """The groups share the time evenly, and each gets the whole number of trials."""
    if not (experiment.data.test and experiment.data.test.each_group):
        return [(None, experiment)]
    data, budget = experiment.data.model_copy(update={"test": None}), experiment.budget
    dataset = load_dataset(data, experiment.task.kind.labels)
    groups = [] if dataset.groups is None else in_order(dataset.groups.tolist())
    if not 2 <= len(groups) <= MAX_RUNS:
        raise UserError(
            f"'each_group' needs 2 to {MAX_RUNS} groups, not {len(groups)}. Name them with 'group'.",
            ("data", "test"),
        )
    if experiment.validation.repeats:
        raise UserError(
            "'each_group' already repeats the split. Remove 'repeats'.", ("validation", "repeats")
        )
    budget = budget.model_copy(update={"time": budget.time and budget.time / len(groups)})

    def without(group: str) -> Experiment:
        own = {"group": data.group or dataset.found_groups, "test": SealedTestSettings(groups=(group,))}
        return replace(experiment, data=data.model_copy(update=own), budget=budget)

    return [(group, without(group)) for group in groups]


def _label(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={show_value(value)}" for name, value in settings.items())


def _folder(label: str) -> str:
    """Plain on any file system. A label that loses anything by that gains its hash."""
    plain = re.sub(r"[^a-z0-9.=-]+", "_", label.lower())[:FOLDER_LENGTH].strip(".=-")
    whole = plain == label.replace(" ", "_") and "_" not in "".join(re.findall(r"=\S*", label))
    return plain if whole else f"{plain}-{sha256(label.encode()).hexdigest()[:6]}"
