"""An experiment and its front, for a terminal. Users' text goes in as `Text`, never as markup."""

from collections import Counter
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from tinypareto.constraints.cost import Cost, cost_of, show_cost
from tinypareto.deploy.manifest import Manifest
from tinypareto.reports.baselines import guess_name, linear_score, named_baselines, repeated_sentence
from tinypareto.reports.cautions import cautions
from tinypareto.reports.pick import recommend
from tinypareto.reports.runtime_words import WORDS
from tinypareto.reports.scale import Scale, scale_of
from tinypareto.reports.tasks import TASK_VIEWS
from tinypareto.reports.wording import COST_NAMES, TWINS
from tinypareto.settings.knobs import Params, show_value
from tinypareto.settings.units import show_seconds
from tinypareto.store.folder import Run
from tinypareto.store.records import Overview, Survey

COST_HEADINGS = {"ram": "RAM", "flash": "flash", "macs": "MACs", "latency": "latency\n(est.)"}
_SCORE_HEADINGS = ("valid.", "test", "95%\ninterval")


def overview_text(overview: Overview, *, knobs: bool) -> Group:
    data, survey, scale = overview.data, overview.survey, scale_of(overview)
    shapes = " -> ".join("x".join(map(str, shape)) for shape in (data.sample_shape, data.input_shape))
    source = f"{sum(data.development) + sum(data.test):,} {'simulated ' * data.simulated}samples"
    classes = [
        f"{name} ({a + b:,})" for name, a, b in zip(data.classes, data.development, data.test, strict=True)
    ]
    task = TASK_VIEWS[overview.task]
    rows = {
        "Data": f"{source}{f' in {data.groups} groups' if data.groups else ''}, {shapes}",
        task.strata: _some(classes),
        "Test set": f"{sum(data.test):,} samples, sealed"
        + f" ({task.group[1]} {_some(data.test_groups)})" * bool(data.groups),
        "Validation": f"{data.validation_method}, {data.validation_samples:,} samples; "
        f"{guess_name(overview)} scores {scale.show(data.majority_validation[overview.metric])}",
        "Device": f"{overview.device} with {overview.runtime_names}, at most "
        + ", ".join(f"{show_cost(name, most)} of {name}" for name, most in overview.limits.items()),
        "Objectives": ", ".join([overview.metric, *overview.costs]),
        "Space": f"{overview.family}, {_survey_sentence(survey)}",
    }
    for name, cost in overview.baselines.items():
        costs = (
            f"{cell} of {COST_NAMES[key]}" for key, cell in zip(COST_HEADINGS, cost_cells(cost), strict=True)
        )
        rows[f"Baseline {name}"] = ", ".join(costs)
    if knobs:
        rows |= {f"  {name}": values for name, values in overview.knobs.items()}
    return Group(facts(rows.items()), *notes(data.warnings))


def result_text(run: Run) -> Group:
    record, metric, scale = run.record, run.record.metric, scale_of(run.record)
    table = score_table("model", *_SCORE_HEADINGS)
    for model in run.front:
        table.add_row(model.id, *_score_cells(model), *cost_cells(model.cost))
    baselines = (
        f"{guess_name(record)} scores {scale.show(record.data.majority_validation[metric])} in validation "
        f"and {scale.show(record.data.majority_test[metric])} in the test"
    )
    if (linear := linear_score(run)) is not None:
        baselines += f"; a linear model {scale.show(linear)} in validation"
    pick = recommend(run)
    precision = WORDS[record.runtime].precision
    title = (
        f"Pareto front: {scale.name} of the {precision} models{', on simulated data' * record.data.simulated}"
    )
    rows = {
        "Baselines": baselines,
        "Repeats": repeated_sentence(record),
        "Search": progress_sentence(run),
        "Pick": f"{pick.model.id}. {pick.reason}",
        "Report": str(run.path / "report.html"),
    }
    return Group(
        Text(f"\n{title}", "bold"),
        table,
        *other_scores("model", [(model.id, model) for model in run.front]),
        facts((model.id, knob_text(model.params) or record.family) for model in run.front),
        *_twin_tables(run),
        *_baseline_tables(run),
        Text(),
        facts((name, text) for name, text in rows.items() if text),
        *notes(cautions(run)),
    )


def _score_cells(model: Manifest) -> list[str]:
    scale = Scale(model.task, model.metric)
    scores = (scale.show(split[model.metric]) for split in (model.validation, model.test))
    return [*scores, scale.span(model.test["interval"])]


def _twin_tables(run: Run) -> list[Text | Table]:
    table = score_table("model", "runtime")
    for model in run.twins:
        table.add_row(model.id, model.runtime, *cost_cells(model.cost))
    return [Text(f"\n{TWINS}", "bold"), table] if table.rows else []


def _baseline_tables(run: Run) -> list[Table]:
    table, baselines = score_table("baseline", *_SCORE_HEADINGS), named_baselines(run)
    for name, cost, model, note in baselines:
        table.add_row(
            Text(name + "*" * bool(note)), *(_score_cells(model) if model else "---"), *cost_cells(cost)
        )
    return [table, facts((f"{b.name}*", b.note) for b in baselines if b.note)] if baselines else []


def other_scores(first: str, models: Sequence[tuple[str, Manifest]]) -> list[Table]:
    """The metrics beside the objective, if any. In the table of costs they would not fit 80 columns."""
    shown = [Scale(model.task, model.metric).beside(model.validation) for _, model in models]
    scales = list(dict.fromkeys(scale for some in shown for scale in some))
    table = _table(first, *(f"{scale.name}\nvalid. / test" for scale in scales))
    for (name, model), own in zip(models, shown, strict=True):
        cells = {s: f"{s.show(model.validation[s.metric])} / {s.show(model.test[s.metric])}" for s in own}
        table.add_row(Text(name), *map(cells.get, scales))
    return [table] if scales else []


def progress_sentence(run: Run) -> str:
    states = Counter(trial.state for trial in run.trials)
    parts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    ending = "; every candidate that fits was tried" * run.record.exhausted
    trials = f"{len(run.trials)} trial{'s' * (len(run.trials) != 1)}{f' ({parts})' if parts else ''}"
    return f"{trials} in {show_seconds(run.record.seconds)}{ending}"


def score_table(first: str, *scores: str) -> Table:
    return _table(first, *scores, *COST_HEADINGS.values())


def cost_cells(cost: Cost) -> list[str]:
    return [show_cost(name, cost_of(cost, name)) for name in COST_HEADINGS]


def knob_text(params: Params) -> str:
    """A switch is named when it is on. Of several families, the knobs need not repeat the chosen one."""
    params = {name.removeprefix(f"{params.get('family')}."): value for name, value in params.items()}
    shown = (
        name if value is True else f"{name}={show_value(value)}"
        for name, value in params.items()
        if value is not False
    )
    return " ".join(shown)


def facts(rows: Iterable[tuple[str, str]]) -> Table:
    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in rows:
        table.add_row(Text(name), Text(value))
    return table


def notes(sentences: Iterable[str]) -> list[Text]:
    return [Text.assemble(("Note: ", "bold yellow"), sentence) for sentence in sentences]


def _table(first: str, *headings: str) -> Table:
    figures = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    return Table(
        Column(first, overflow="fold"), *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )


def _survey_sentence(survey: Survey) -> str:
    size = "continuous" if survey.size is None else f"{survey.size:,} point{'s' * (survey.size > 1)}"
    size = "about " * survey.estimated + size
    sample = "" if survey.priced == survey.size else f" of {survey.priced} drawn"
    counts = {f"over {name}": count for name, count in survey.excluded.items()}
    counts |= {"invalid": survey.invalid, "duplicates": survey.duplicates}
    causes = ", ".join(f"{count / survey.priced:.0%} {cause}" for cause, count in counts.items() if count)
    return f"{size}; {survey.fitting / survey.priced:.0%}{sample} fit{f' ({causes})' if causes else ''}"


def _some(names: Iterable[str]) -> str:
    shown = list(names)
    return ", ".join(shown[:12]) + (f" and {len(shown) - 12} more" if len(shown) > 12 else "")
