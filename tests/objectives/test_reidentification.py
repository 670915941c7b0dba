from itertools import islice

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from tinypareto.objectives.reidentification.decoder import EmbeddingDecoder
from tinypareto.training.recipe import Recipe
from tinypareto.training.runtime import start_tensorflow

DECODER = EmbeddingDecoder(classes=(), length=8, people=2)


def test_map_and_rank_1_equal_scikit_learns_across_cameras():
    rng = np.random.default_rng(0)
    y = np.column_stack([rng.integers(30, size=120), rng.integers(3, size=120)])
    vectors = DECODER.decode(rng.normal(size=(30, 8))[y[:, 0]] + rng.normal(0, 0.7, (120, 8)))
    precisions, firsts = [], []
    for vector, label in zip(vectors, y, strict=True):
        gallery = (y != label).any(axis=1)
        if (right := y[gallery, 0] == label[0]).any():
            precisions.append(average_precision_score(right, similarities := vectors[gallery] @ vector))
            firsts.append(right[similarities.argmax()])
    assert len(firsts) < 120
    assert DECODER.score(vectors, y) == pytest.approx({"map": np.mean(precisions), "rank_1": np.mean(firsts)})


def test_a_collapsed_embedder_gains_nothing_from_the_order_of_the_samples():
    y = np.column_stack([np.arange(40) // 4, np.arange(40) % 2])
    assert DECODER.score(DECODER.decode(np.ones((40, 8))), y)["rank_1"] == 0


def test_the_losses_equal_values_worked_out_by_hand():
    start_tensorflow()
    import tensorflow as tf

    from tinypareto.objectives.reidentification.loss import identity_losses

    features, targets = tf.constant([[0.0], [3], [4], [5]]), tf.constant([[0.0], [0], [1], [1]])
    heads = [tf.constant([[np.log(3), 0]], tf.float32), tf.constant([[1.0], [4]])]

    def losses(*weights):
        return identity_losses(tf.ones((4, 1)), targets, features, heads, weights, 0.5, 0.2).numpy()

    first, second = (-share * np.log(0.75) - (1 - share) * np.log(0.25) for share in (0.9, 0.1))
    assert losses(1, 0, 0) == pytest.approx([first, first, second, second])
    assert losses(0, 1, 0) == pytest.approx([0, 3 - 1 + 0.5, 1 - 1 + 0.5, 0])
    assert losses(0, 0, 1) == pytest.approx([0.5, 2, 0, 0.5])


def test_batches_hold_four_samples_of_each_identity_and_resume():
    start_tensorflow()
    from tinypareto.training.batches import identity_batches

    identities = np.random.default_rng(0).permutation(np.repeat(np.arange(6), [2, 5, 9, 4, 30, 6]))
    batches = list(islice(identity_batches(identities, 12, 4, 1, 0), 20))
    assert all(np.unique(identities[batch], return_counts=True)[1].tolist() == [4] * 3 for batch in batches)
    assert set(identities[np.concatenate(batches)]) == set(range(6))
    np.testing.assert_array_equal(next(identity_batches(identities, 12, 4, 1, 7)), batches[7])


def test_erasing_blanks_one_rectangle_in_half_of_the_samples():
    start_tensorflow()
    import tensorflow as tf

    from tinypareto.training.batches import draw_batch

    recipe, key = Recipe(augment=("erase",), batch_size=400), tf.constant([0, 0], tf.int64)
    erased = draw_batch(tf.ones((1, 20, 10, 1)), tf.zeros(400, tf.int32), recipe, key)[0].numpy()[..., 0] == 0
    assert erased.any(axis=(1, 2)).mean() == pytest.approx(0.5, abs=0.08)
    np.testing.assert_array_equal(erased, erased.any(axis=2)[..., None] & erased.any(axis=1)[:, None])
