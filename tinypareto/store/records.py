"""What a run folder records. A later release may add fields with defaults; it never drops or renames one."""

from typing import Any, Literal

from pydantic import Field

from tinypareto.constraints.cost import Cost, LayerCost
from tinypareto.objectives.metrics import error_of
from tinypareto.objectives.task import Scores
from tinypareto.search_spaces.networks import BASELINE
from tinypareto.settings.base import Settings
from tinypareto.settings.knobs import Params

FORMAT = 1


class Survey(Settings):
    """What became of the points of the space that were priced: all of them, or an even sample."""

    size: int | None  # None with a continuous knob
    priced: int
    invalid: int
    duplicates: int
    fitting: int
    excluded: dict[str, int]  # by limit; one point may break several
    cheapest: dict[str, float]  # the least of each cost among the valid points
    estimated: bool = False  # whether `size` is worked out from the sample, as where some knobs can be idle


class DataSummary(Settings):
    simulated: bool
    sample_shape: tuple[int, ...]
    input_shape: tuple[int, ...]  # of the baseline; it varies where preprocessing is searched
    classes: tuple[str, ...]  # in other tasks: counts, or bands of values
    development: tuple[int, ...]  # samples of each class
    test: tuple[int, ...]
    groups: int | None
    test_groups: tuple[str, ...]
    validation_method: str
    validation_samples: int
    folds: int
    refit: bool
    warnings: tuple[str, ...]
    majority_validation: Scores  # of the best answer that ignores the input
    majority_test: Scores
    fingerprint: dict[str, str]


class Overview(Settings):
    """What is known before any training. `search check` prints it."""

    name: str
    device: str
    runtime: str  # the first, if several are searched
    metric: str
    costs: tuple[str, ...]  # the objectives beside the metric
    limits: dict[str, float]  # in the units of `Cost`
    family: str
    knobs: dict[str, str]
    survey: Survey
    data: DataSummary
    seed: int
    task: str = "classification"
    baselines: dict[str, Cost] = Field(default_factory=dict)  # by name
    runtimes: tuple[str, ...] = ()  # where several are searched

    @property
    def runtime_names(self) -> str:
        return " and ".join(self.runtimes) or self.runtime

    def error(self, score: float) -> float:
        """A score of the objective, from 0 for a perfect one to about 1 for a useless one."""
        return error_of(self.metric, score, self.data.majority_validation[self.metric])


class Repeated(Settings):
    """The best model's recipe, trained from fresh weights and scored in int8 on repeated splits."""

    model: str
    splits: int
    mean: Scores
    interval: tuple[float, float]  # 95%, of the objective's mean


class RunRecord(Overview):
    """`run.json`."""

    format: int = FORMAT
    experiment: dict[str, Any] = Field(
        default_factory=dict
    )  # as the run began; experiment.yaml may be edited
    versions: dict[str, str]
    budget: str
    finished: bool = False
    exhausted: bool = False  # every candidate that fits was tried
    unexported: tuple[str, ...] = ()  # finalists for which the time did not reach
    failed_exports: dict[str, str] = Field(default_factory=dict)  # model id -> cause
    seconds: float = 0  # wall clock, over all invocations
    budget_start: float = 0  # the value of `seconds` when the present time budget began
    repeats: dict[str, dict[int, Scores]] = Field(default_factory=dict)  # model id -> split -> int8 scores
    repeated: Repeated | None = None


class Trial(Settings):
    """One candidate's training. `stopped`: it had little hope of beating a model that costs no more."""

    number: int
    params: Params
    cost: Cost
    state: Literal["unfinished", "paused", "complete", "stopped", "failed"] = "unfinished"
    until: int | None = None  # the number of rungs after which the strategy wants it paused
    rungs: tuple[float, ...] = ()  # the objective's score so far, after each rung
    folds: tuple[Scores, ...] = ()  # of the float network
    validation: Scores = Field(default_factory=dict)  # so far, over all held-out samples
    seconds: float = 0
    ended_at: float | None = None  # on the clock of `RunRecord.seconds`
    error: str | None = None
    # Where several are searched: those that it fits, the cheapest first. That one's is `cost`.
    runtimes: dict[str, Cost] = Field(default_factory=dict)

    @property
    def costs(self) -> list[Cost]:
        return list(self.runtimes.values()) or [self.cost]

    @property
    def baseline(self) -> str | None:
        """Its name under the experiment's `baselines`. Such a trial is never on the front."""
        return self.params.get(BASELINE)

    @property
    def id(self) -> str:
        return f"{'m' if self.baseline is None else 'b'}{self.number:03d}"


class Details(Settings):
    """`details.json`: what reports show of an exported model beyond its manifest."""

    float_validation: Scores
    float_test: Scores
    layers: tuple[LayerCost, ...]
    curve: tuple[float, ...]  # the training loss over equal stretches of `steps`
    steps: int
    knobs: dict[str, Any]  # the blocks of an experiment file that give this model alone
