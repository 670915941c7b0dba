"""Everything that defines one model before it is trained."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from tinypareto.data.dataset import Dataset
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.network.architecture import Architecture
from tinypareto.network.pruning import narrow
from tinypareto.objectives.task import Array, Decoder, Task
from tinypareto.training.recipe import Compression, Recipe


@dataclass(frozen=True)
class Candidate:
    pipeline: Pipeline
    architecture: Architecture  # before pruning
    task: Task
    recipe: Recipe
    compression: Compression
    inherits: str = ""  # the digest of the earlier model whose weights the body begins with
    pretrained: tuple[str, int] | None = None  # where ImageNet weights are, and how many layers take them
    baseline: str = ""  # its name; it is another model than an equal one of the space

    @cached_property
    def key(self) -> str:
        """Equal for duplicates, whichever knobs led to them. It names checkpoints and seeds the training."""
        parts = (self.pipeline.steps, self.architecture, self.task, self.recipe, self.compression)
        given = filter(None, (self.inherits, self.pretrained, self.baseline))
        return sha256(repr((*parts, *given)).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.key)

    def decoder(self, dataset: Dataset, rows: Array) -> Decoder:
        """For a training on `rows`."""
        return self.task.decoder(dataset, rows, self.pipeline, self.architecture)

    @property
    def shipped(self) -> Architecture:
        return narrow(self.architecture, self.compression.channel_pruning)
