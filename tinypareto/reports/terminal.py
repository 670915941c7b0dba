"""An experiment and its front, for a terminal. Users' text goes in as `Text`, never as markup."""

from collections import Counter
from collections.abc import Iterable

from rich import box
from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from tinypareto.constraints.cost import Cost, cost_of, show_cost
from tinypareto.reports.cautions import cautions
from tinypareto.reports.pick import recommend
from tinypareto.search_spaces.space import is_baseline
from tinypareto.settings.knobs import Params, show_value
from tinypareto.settings.units import show_seconds
from tinypareto.store.folder import Run
from tinypareto.store.records import Overview, Survey

COST_HEADINGS = {"ram": "RAM", "flash": "flash", "macs": "MACs", "latency": "latency\n(est.)"}


def overview_text(overview: Overview, *, knobs: bool) -> Group:
    data, survey = overview.data, overview.survey
    shapes = " -> ".join("x".join(map(str, shape)) for shape in (data.sample_shape, data.input_shape))
    source = f"{sum(data.development) + sum(data.test):,} {'simulated ' * data.simulated}samples"
    classes = [
        f"{name} ({a + b:,})" for name, a, b in zip(data.classes, data.development, data.test, strict=True)
    ]
    rows = {
        "Data": f"{source}{f' in {data.groups} groups' if data.groups else ''}, {shapes}",
        "Classes": _some(classes),
        "Test set": f"{sum(data.test):,} samples, sealed"
        + f" (groups {_some(data.test_groups)})" * bool(data.groups),
        "Validation": f"{data.validation_method}, {data.validation_samples:,} samples; "
        f"the majority class scores {data.majority_validation[overview.metric]:.1%}",
        "Device": f"{overview.device} with {overview.runtime}, at most "
        + ", ".join(f"{show_cost(name, most)} of {name}" for name, most in overview.limits.items()),
        "Objectives": ", ".join([overview.metric, *overview.costs]),
        "Space": f"{overview.family}, {_survey_sentence(survey)}",
    }
    if knobs:
        rows |= {f"  {name}": values for name, values in overview.knobs.items()}
    return Group(facts(rows.items()), *notes(data.warnings))


def result_text(run: Run) -> Group:
    record, metric = run.record, run.record.metric
    table = score_table("model", "valid.", "test", "95%\ninterval")
    for model in run.front:
        low, high = model.test["interval"]
        scores = (
            f"{model.validation[metric]:.1%}",
            f"{model.test[metric]:.1%}",
            f"{low * 100:.0f}-{high:.0%}",
        )
        table.add_row(model.id, *scores, *cost_cells(model.cost))
    linear = [t.validation[metric] for t in run.trials if is_baseline(t.params) and t.state == "complete"]
    baselines = (
        f"the majority class scores {record.data.majority_validation[metric]:.1%} in validation and "
        f"{record.data.majority_test[metric]:.1%} in the test"
        + "".join(f"; a linear model {score:.1%} in validation" for score in linear)
    )
    pick = recommend(run)
    title = f"Pareto front: {metric} of the int8 models{', on simulated data' * record.data.simulated}"
    return Group(
        Text(f"\n{title}", "bold"),
        table,
        facts((model.id, knob_text(model.params) or record.family) for model in run.front),
        Text(),
        facts(
            {
                "Baselines": baselines,
                "Search": progress_sentence(run),
                "Pick": f"{pick.model.id}. {pick.reason}",
                "Report": str(run.path / "report.html"),
            }.items()
        ),
        *notes(cautions(run)),
    )


def progress_sentence(run: Run) -> str:
    states = Counter(trial.state for trial in run.trials)
    parts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    ending = "; every candidate that fits was tried" * run.record.exhausted
    trials = f"{len(run.trials)} trial{'s' * (len(run.trials) != 1)}{f' ({parts})' if parts else ''}"
    return f"{trials} in {show_seconds(run.record.seconds)}{ending}"


def score_table(first: str, *scores: str) -> Table:
    figures = (
        Column(heading, justify="right", no_wrap=True) for heading in (*scores, *COST_HEADINGS.values())
    )
    return Table(
        Column(first, no_wrap=True), *figures, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True
    )


def cost_cells(cost: Cost) -> list[str]:
    return [show_cost(name, cost_of(cost, name)) for name in COST_HEADINGS]


def knob_text(params: Params) -> str:
    """A switch is named when it is on."""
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


def _survey_sentence(survey: Survey) -> str:
    size = "continuous" if survey.size is None else f"{survey.size:,} point{'s' * (survey.size > 1)}"
    sample = "" if survey.priced == survey.size else f" of {survey.priced} drawn"
    counts = {f"over {name}": count for name, count in survey.excluded.items()}
    counts |= {"invalid": survey.invalid, "duplicates": survey.duplicates}
    causes = ", ".join(f"{count / survey.priced:.0%} {cause}" for cause, count in counts.items() if count)
    return f"{size}; {survey.fitting / survey.priced:.0%}{sample} fit{f' ({causes})' if causes else ''}"


def _some(names: Iterable[str]) -> str:
    shown = list(names)
    return ", ".join(shown[:12]) + (f" and {len(shown) - 12} more" if len(shown) > 12 else "")
