"""What a runtime provides, to turn a trained network into files that ship and to run those here."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from tinypareto.constraints.target import Target
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.deploy.manifest import Manifest
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Shape
from tinypareto.network.opgraph import OpGraph
from tinypareto.network.trained import TrainedNetwork
from tinypareto.objectives.task import Array

Model = Mapping[str, bytes]  # the network's files, by name


class Backend(ABC):
    """`x` holds preprocessed samples."""

    files: ClassVar[tuple[str, ...]]  # the names of a `Model`'s
    kernels: ClassVar[str]  # the arithmetic of `run`, in words

    @abstractmethod
    def require_installed(self) -> None:
        """Raises `UserError` where an extra is missing."""

    @abstractmethod
    def write(self, network: TrainedNetwork, target: Target) -> Model: ...

    @abstractmethod
    def graph(self, model: Model, architecture: Architecture) -> OpGraph:
        """By which a model of this architecture is priced."""

    @abstractmethod
    def ends(self, model: Model) -> tuple[Shape, int]:
        """The input's shape and the output's size."""

    @abstractmethod
    def run(self, model: Model, x: Array) -> Array: ...

    @abstractmethod
    def verify(self, model: Model, target: Target, x: Array, trained: Array | None = None) -> None:
        """Raises `VerificationError`. `trained` holds the float network's outputs, while that is at hand."""

    @abstractmethod
    def retarget(
        self, model: Model, manifest: Manifest, pipeline: Pipeline, target: Target
    ) -> tuple[Model, Manifest]:
        """For another target with this precision. No output changes, so the scores still hold."""

    @abstractmethod
    def bundle(self, model: Model, target: Target, manifest: Manifest) -> dict[str, bytes | str]: ...
