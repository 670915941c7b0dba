"""What a task provides: the network's head, the targets, the loss and the metrics."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from numpy.typing import NDArray

from tinypareto.network.architecture import Architecture
from tinypareto.settings.base import Settings

Array = NDArray[Any]
Scores = dict[str, float]  # by metric


class Task(Settings):
    """Each field is a knob. `outputs` are the network's, a row a sample, and `y` the data set's labels."""

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]  # shares from 0 to 1, higher is better; the first is the default

    @abstractmethod
    def outputs(self, classes: Sequence[str]) -> int:
        """How many values the network must give."""

    @abstractmethod
    def head(self, network: Architecture) -> Architecture:
        """The network with the layers that turn its logits into outputs."""

    @abstractmethod
    def encode(self, y: Array, classes: Sequence[str]) -> tuple[Array, Array]:
        """The training targets, and each sample's weight in the loss."""

    @abstractmethod
    def loss(self) -> Callable[[Any, Any], Any]:
        """(logits, targets) -> each sample's loss, in TensorFlow. Only workers call it."""

    @abstractmethod
    def decode(self, outputs: Array) -> Array:
        """Predictions in the form of `y`."""

    @abstractmethod
    def score(self, predicted: Array, y: Array) -> Scores: ...

    @abstractmethod
    def evidence(self, y: Array, metric: str) -> float:
        """How many equally weighted samples would measure the metric as well as these do."""

    @abstractmethod
    def guess(self, y: Array, samples: int) -> Array:
        """The best predictions for someone who saw the labels `y` and no input."""
