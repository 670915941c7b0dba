from itertools import islice, product

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tinypareto.training.batches import batch_indices, draw_batch
from tinypareto.training.recipe import Recipe


@given(st.integers(1, 50), st.integers(2, 40), st.integers(0, 20))
def test_batches_are_whole_epochs_and_can_start_at_any_step(samples, size, first):
    batches = list(islice(batch_indices(samples, size, 7, 0), 60))
    assert np.array_equal(list(islice(batch_indices(samples, size, 7, first), 60 - first)), batches[first:])
    for epoch in np.concatenate(batches)[: 2 * samples].reshape(2, -1):
        assert sorted(epoch) == list(range(samples))


@pytest.mark.parametrize(
    ("augment", "flips", "rows", "columns"),
    [
        ((), [()], 0, 0),
        (("flip",), [(), (1,)], 0, 0),
        (("flip_vertical", "shift_horizontal"), [(), (0,)], 0, 2),
        (("shift_vertical",), [()], 1, 0),
        (("flip", "shift"), [(), (1,)], 1, 2),
    ],
)
def test_a_batch_holds_exactly_the_variants_asked_for(augment, flips, rows, columns):
    x = np.random.default_rng(0).normal(size=(3, 5, 10, 2)).astype(np.float32)
    expected = set()
    for axes, down, across in product(flips, range(2 * rows + 1), range(2 * columns + 1)):
        padded = np.pad(np.flip(x[1], axes), [(rows, rows), (columns, columns), (0, 0)], "edge")
        expected.add(padded[down : down + 5, across : across + 10].tobytes())
    recipe = Recipe(augment=augment, shift=0.2, batch_size=600)
    batch, _ = draw_batch(tf.constant(x), tf.ones(600, tf.int32), recipe, tf.constant([3, 0], tf.int64))
    assert {sample.tobytes() for sample in batch.numpy()} == expected
