"""What a task provides. A `Task` trains a network; its `Decoder` ships with it, and reads and scores it."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray
from pydantic import model_validator

from tinypareto.data.dataset import Dataset, LabelKind
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.network.architecture import Architecture
from tinypareto.objectives.criterion import Criterion
from tinypareto.settings.base import Settings

Array = NDArray[Any]
Scores = dict[str, float]  # by metric


class Decoder(Settings):
    """`outputs` are the network's, a row a sample, and `y` the data set's labels."""

    identifying: ClassVar[bool] = False  # predictions can recognise people, so a run folder keeps none
    resamples: ClassVar[int] = 1000  # for a score's interval

    classes: tuple[str, ...]

    @property
    @abstractmethod
    def size(self) -> int:
        """How many values the network gives."""

    @property
    def output_range(self) -> tuple[float, float] | None:
        """What int8 must cover of the outputs, where the rest means nothing. None is calibrated."""
        return None

    @abstractmethod
    def decode(self, outputs: Array) -> Array:
        """A prediction a sample."""

    @abstractmethod
    def outcomes(self, predicted: Array, y: Array) -> Array:
        """A row a sample, with all that `summarize` needs: resampling then judges each sample only once."""

    @abstractmethod
    def summarize(self, outcomes: Array) -> Scores: ...

    def one_score(self, outcomes: Array, metric: str) -> float:
        return self.summarize(outcomes)[metric]

    def score(self, predicted: Array, y: Array) -> Scores:
        return self.summarize(self.outcomes(predicted, y))

    def evidence(self, y: Array, metric: str) -> float | None:
        """For a share of right answers: how many equally weighted samples would measure it as well."""
        return None

    @abstractmethod
    def guess(self, y: Array, samples: int) -> Array:
        """The best predictions for someone who saw the labels `y` and no input."""


class Task(Settings):
    """Each field is a knob."""

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # those that may be the objective; the first is the default
    labels: ClassVar[LabelKind]
    decoder_kind: ClassVar[type[Decoder]]

    @model_validator(mode="before")
    @classmethod
    def _drop_idle_settings(cls, raw: Any) -> Any:
        """So that candidates which differ in these alone are duplicates, and train once."""
        if not isinstance(raw, dict):
            return raw
        return {name: value for name, value in raw.items() if name not in cls.idle_settings(raw)}

    @classmethod
    def idle_settings(cls, given: dict[str, Any]) -> tuple[str, ...]:
        """Those that have no effect beside the `given` ones."""
        return ()

    @abstractmethod
    def network(self, body: Architecture, classes: Sequence[str], pipeline: Pipeline) -> Architecture:
        """The body with a head. Raises `UserError` where the task cannot use this input."""

    def located_axes(self, pipeline: Pipeline) -> tuple[int, ...]:
        """The axes of the input along which labels have a place, so that augmentation must leave them."""
        return ()

    @abstractmethod
    def decoder(self, dataset: Dataset, rows: Array, pipeline: Pipeline, network: Architecture) -> Decoder:
        """For a network that is trained on `rows`."""

    @abstractmethod
    def encode(self, y: Array, decoder: Any) -> tuple[Array, Array]:
        """The training targets, and each sample's weight in the loss."""

    @abstractmethod
    def criterion(self, decoder: Any, network: Architecture) -> Criterion:
        """It loads TensorFlow, so only workers call it."""
