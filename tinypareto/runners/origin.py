"""What a run takes from an earlier model, and which of that model's samples a training may learn from."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from tinypareto.data.dataset import Dataset
from tinypareto.objectives.task import Array
from tinypareto.search_spaces.candidate import Candidate
from tinypareto.search_spaces.space import Inherited
from tinypareto.training.parameters import Weights


@dataclass(frozen=True, eq=False)
class Lineage:
    """How to train the earlier model again."""

    candidate: Candidate
    dataset: Dataset
    rows: Array  # those that it learned from
    marks: Array  # of `dataset`
    our_marks: Array

    def unseen(self, ours: Dataset, rows: Array) -> Array:
        """Its rows, less the samples and the whole groups that a training on our `rows` holds out."""
        held = np.isin(self.marks, np.delete(self.our_marks, rows))
        if ours.groups is not None and self.dataset.groups is not None:
            held |= np.isin(self.dataset.groups, np.setdiff1d(ours.groups, ours.groups[rows]))
        return np.setdiff1d(self.rows, np.flatnonzero(held))


@dataclass(frozen=True, eq=False)
class Origin:
    inherited: Inherited
    weights: Weights  # of the body, from the int8 file
    lineage: Lineage | None  # None where its data is not ours
    note: str  # for the user


def marks_of(x: Array) -> Array:
    """A hash for each sample, which a copy in another number type shares."""
    kind = np.complex64 if np.iscomplexobj(x) else np.float32
    return np.array([sha256(sample.astype(kind).tobytes()).hexdigest() for sample in x])
