from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.experiments import plan_of, ranges
from tinypareto.errors import UserError
from tinypareto.objectives.range_detection.decoder import RangeDecoder
from tinypareto.objectives.range_detection.segments import encode_segments
from tinypareto.objectives.range_detection.task import RangeDetection
from tinypareto.training.runtime import start_tensorflow

NOBODY = [np.nan, np.nan]
THESIS = RangeDecoder(
    classes=(), segments=7, start=0, length=21, threshold=0.5, span=(-1, 2), bin_length=0.05, first_bin=0.2
)


def loss_of(outputs, targets, **settings):
    start_tensorflow()
    import tensorflow as tf

    criterion = RangeDetection(**settings).criterion(THESIS, None)
    function = partial(criterion.loss, **dict(criterion.settings))
    return function(tf.constant([np.ravel(outputs)], tf.float32), tf.constant([targets], tf.float32)).numpy()[
        0
    ]


def test_the_losses_equal_values_worked_out_by_hand():
    targets, outputs = [[1, 0.5, 0.64], [0, 0, 0]], [[0.8, 0.2, 0.25], [0.4, 0.9, 0.9]]
    # 10 * (0.3^2 + (0.8 - 0.5)^2) + 3 * 0.2^2 + 0.5 * 0.4^2; the empty segment's box costs nothing.
    assert loss_of(outputs, targets, lambda_coord=10, lambda_obj=3, lambda_noobj=0.5) == pytest.approx(2.0)
    # (0.04 + 0.09 + 0.1521 + 0.16 + 0.81 + 0.81) / 6
    assert loss_of(outputs, targets, loss="squared_error") == pytest.approx(2.0621 / 6)


def test_a_negative_height_costs_more_than_a_small_one():
    losses = [loss_of([[1, 0.5, height]], [[1, 0.5, 0.64]]) for height in (-0.5, 0, 0.02, 0.3)]
    assert np.isfinite(losses).all()
    assert (np.diff(losses) < 0).all()


def test_a_person_is_encoded_as_in_the_thesis():
    (targets,) = encode_segments(np.array([[[42.0, 56.0], NOBODY]]), 7, 0, 21)
    assert targets[2] == pytest.approx([1, 1 / 3, 2 / 3])
    assert not np.delete(targets, 2, axis=0).any()


@given(st.lists(st.tuples(st.floats(0.5, 12), st.floats(3, 18)), max_size=4), st.booleans())
def test_decoding_returns_the_encoded_boxes_also_through_int8(people, int8):
    edges = np.cumsum(np.reshape(people, -1)).reshape(-1, 2)  # often two in one segment
    y = np.vstack([edges, [NOBODY]])[None]
    outputs, step = encode_segments(y, 7, 0, 21), 3 / 255
    predicted = THESIS.decode(np.rint(outputs / step) * step if int8 else outputs)
    found = predicted[THESIS.reported(predicted)][:, 1:]
    np.testing.assert_allclose(found[np.argsort(found[:, 0])], edges, atol=0.2 if int8 else 1e-4)


def test_neighbouring_segments_report_a_person_on_their_border_once():
    outputs = np.zeros((1, 7, 3), np.float32)
    outputs[0, 1:3] = [[0.6, 0.98, 0.5], [0.7, 0.03, 0.5]]
    predicted = THESIS.decode(outputs)
    np.testing.assert_allclose(predicted[THESIS.reported(predicted)], [[0.7, 37.38, 47.88]], rtol=1e-6)


def test_the_metrics_equal_values_worked_out_by_hand():
    y = np.array([[[10, 20], [50, 60]], [NOBODY, NOBODY], [[100, 110], NOBODY], [NOBODY, NOBODY]])
    nothing = [0, 0, 1]
    predicted = np.array(
        [
            [[0.9, 12, 22], [0.3, 50, 60]],  # IoU 2/3 and 0.1 m off; the second is under the threshold
            [[0.8, 30, 40], nothing],  # false
            [[0.7, 100, 110], nothing],
            [nothing, nothing],
        ]
    )
    assert THESIS.score(predicted, y) == pytest.approx(
        {
            "mean_iou": (2 / 3 + 1) / 4,
            # In order: hit, false, hit, hit. Precision is 1 up to a recall of 1/3, and then 3/4.
            "average_precision": (34 + 67 * 0.75) / 101,
            "distance_error": 0.05,
        }
    )
    assert THESIS.metres(np.array([10.0, 21.0])) == pytest.approx(0.2 + 15 * 0.05)


def candidate_of(tmp_path, **changes):
    plan = plan_of(ranges(tmp_path, **changes))
    candidate = plan.catalogue.starters[0].candidate
    return candidate, candidate.decoder(plan.problem.dataset, plan.problem.splits.development)


def test_segments_follow_the_preprocessing_and_the_networks_strides(tmp_path):
    values = ranges(tmp_path)
    values["data"]["preprocess"] = [{"crop": {"top": 4, "height": 32}}, {"resize": {"height": 16}}]
    for output in ("dense", "convolution"):
        task = {"name": "range_detection", "segments": 4, "output": output}
        candidate, decoder = candidate_of(tmp_path, data=values["data"], task=task)
        assert (decoder.segments, decoder.start, decoder.length) == (4, 4, 8)
        assert np.prod(candidate.architecture.output_shape) == decoder.size


def test_lambdas_make_no_new_candidates_of_squared_error(tmp_path):
    task = {"name": "range_detection", "loss": ["yolo", "squared_error"], "lambda_coord": [3, 5, 10]}
    assert len(plan_of(ranges(tmp_path, task=task)).catalogue.starters) == 4


def test_augmentation_may_not_move_people(tmp_path):
    candidate_of(tmp_path, training={"augment": ["flip"]})
    with pytest.raises(UserError, match="'shift' would move what the labels locate"):
        candidate_of(tmp_path, training={"augment": ["shift"]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y * 0.05, "in range bins, not in metres"),
        (lambda y: y + 100, "but the samples have 40"),
        (lambda y: y[..., ::-1], "near edge and then a larger far edge"),
        (lambda y: y[:, 0, 0], "each person's near and far range bin"),
        (lambda y: y * np.nan, "No sample has a person"),
    ],
)
def test_wrong_labels_are_refused(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        plan_of(ranges(tmp_path, labels=change))


@pytest.mark.parametrize("nobody", [0, -1])
def test_nobody_may_be_written_without_nan(tmp_path, nobody):
    clean, other = (
        plan_of(ranges(tmp_path, labels=lambda y, fill=fill: np.nan_to_num(y, nan=fill))).problem.dataset.y
        for fill in (np.nan, nobody)
    )
    np.testing.assert_array_equal(clean, other)
