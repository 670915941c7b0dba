import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tinypareto.data.dataset import Dataset, SampleSpec
from tinypareto.data.preprocess.crop import Crop
from tinypareto.data.preprocess.pipeline import Pipeline
from tinypareto.data.preprocess.resize import Resize
from tinypareto.objectives.detection.anchors import Level, anchor_table
from tinypareto.objectives.detection.decoder import CENTRE_GAIN, PRIOR_LOGIT, SIZE_GAIN, BoxDecoder
from tinypareto.objectives.detection.task import Detection
from tinypareto.search_spaces.mobilenet import MobileNetV1
from tinypareto.training.recipe import Recipe
from tinypareto.training.runtime import start_tensorflow

LEVELS = (Level(cells=(2, 2), stride=(8, 8), sizes=((8, 8),)),)
DECODER = BoxDecoder(
    classes=("a", "b", "c"),
    levels=LEVELS,
    origin=(0, 0),
    pixel=(1, 1),
    extent=(16, 16),
    threshold=0.5,
    suppression=0.4,
    most_boxes=10,
)


def coco(boxes):
    index = COCO()
    rows = [(image, box) for image, own in enumerate(boxes) for box in own if box[-1] >= 0]
    index.dataset = {
        "images": [{"id": image} for image in range(len(boxes))],
        "categories": [{"id": label} for label in range(3)],
        "annotations": [
            {"id": number, "image_id": image, "category_id": int(box[-1]), "score": box[0], "iscrowd": 0}
            | {"bbox": [*box[-5:-3], *(box[-3:-1] - box[-5:-3])], "area": 1}
            for number, (image, box) in enumerate(rows, 1)
        ],
    }
    index.createIndex()
    return index


@pytest.mark.parametrize("seed", range(3))
def test_map_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, 40, (60, 4, 2))
    y = np.dstack([low, low + rng.uniform(8, 30, low.shape), rng.choice(3, (60, 4), p=[0.7, 0.3, 0])])
    boxes = np.tile(y, (1, 3, 1)) + rng.normal(0, [1.5, 1.5, 1.5, 1.5, 0], (60, 12, 5))
    boxes[..., 4] = np.where(rng.random((60, 12)) < 0.2, rng.integers(3, size=(60, 12)), boxes[..., 4])
    y[rng.random((60, 4)) < 0.4] = np.nan
    predicted = np.dstack([np.sort(rng.uniform(0.05, 1, (60, 12)))[:, ::-1], rng.permutation(boxes, axis=1)])
    evaluation = COCOeval(coco(y), coco(predicted), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert DECODER.score(predicted, y) == pytest.approx(
        {"map": evaluation.stats[1], "map_50_95": evaluation.stats[0]}, abs=1e-6
    )


def outputs_for(boxes):
    """`boxes` gives some anchors a box, a class and a logit."""
    rows = np.full((4, 7), -6.0)
    for anchor, (box, label, logit) in boxes.items():
        (centre, size, unit), (low, high) = anchor_table(LEVELS)[anchor], np.reshape(box, (2, 2))
        rows[anchor, :2] = ((low + high) / 2 - centre) / unit * CENTRE_GAIN
        rows[anchor, 2:4] = np.log((high - low) / size) * SIZE_GAIN
        rows[anchor, 4 + label] = logit - PRIOR_LOGIT
    return rows.reshape(1, -1).astype(np.float32)


def test_boxes_are_decoded_to_raw_pixels_and_suppressed_within_their_class():
    outputs = outputs_for({0: ([2, 2, 12, 10], 0, 1), 1: ([3, 2, 13, 10], 0, 2), 2: ([2, 3, 12, 11], 1, 0)})
    (predicted,) = DECODER.model_copy(update={"origin": (100, 0), "pixel": (2, 3)}).decode(outputs)
    np.testing.assert_allclose(predicted[:2], [[0.8808, 106, 6, 126, 30, 0], [0.5, 104, 9, 124, 33, 1]], 1e-4)
    assert not predicted[2:].any()


def loss_of(head, outputs, boxes, **settings):
    start_tensorflow()
    import tensorflow as tf

    criterion = Detection(head=head, **settings).criterion(DECODER, None)
    targets = tf.constant([[*boxes, [0, 0, 0, 0, -1]]], tf.float32)
    return float(criterion.loss(tf.constant(outputs), targets, **dict(criterion.settings))[0])


def test_the_ssd_loss_equals_a_value_worked_out_by_hand():
    # Every logit is 0. Anchor 0 is the one match: its x is off by 1/8 of a cell, and 0.75 after the gain.
    outputs = np.tile(np.float32([0, 0, 0, 0, 3, 3, 3]), (1, 4))
    expected = (1 + 3) * 3 * np.log(2) + 2 * 0.75**2 / 2
    assert loss_of("ssd", outputs, [[1, 0, 9, 8, 2]], localisation_weight=2) == pytest.approx(expected)


@pytest.mark.parametrize("head", ["heatmap", "ssd"])
def test_the_right_answer_costs_least(head):
    box, wrong = [9, 1, 15, 8], [7, 1, 15, 6]
    right, *others = (
        loss_of(head, outputs_for(answer), [[*box, 1]])
        for answer in ({1: (box, 1, 6)}, {1: (wrong, 1, 6)}, {1: (box, 0, 6)}, {3: (box, 1, 6)}, {})
    )
    assert 0 < right < 0.05 < min(others)


def test_labels_follow_a_crop_and_a_resize_and_anchors_follow_the_labels():
    y = np.tile(np.float32([[20, 10, 36, 42, 0], [0, 0, 6, 6, 0]]), (4, 1, 1))
    x = np.zeros((4, 64, 96, 1), np.uint8)
    dataset = Dataset(x, SampleSpec.of(x), y, ("person",), None, np.array(list("abcd")))
    pipeline, task = Pipeline(dataset.spec, (Crop(left=8, width=64), Resize(size=32))), Detection(head="ssd")
    network = task.network(MobileNetV1(depth=0.25, blocks=4).body((32, 32, 1)), dataset.classes, pipeline)
    decoder = task.decoder(dataset, np.arange(4), pipeline, network)
    assert task.encode(y, decoder)[0][0].tolist() == [[6, 5, 14, 21, 0], [0, 0, 0, 0, -1]]
    assert [level.cells for level in decoder.levels] == [(8, 8), (4, 4), (2, 2), (1, 1)]
    assert (8, 16) in decoder.levels[0].sizes
    assert (decoder.size,) == network.output_shape


@given(st.integers(0, 1000))
def test_augmentation_moves_boxes_with_their_pixels(seed):
    start_tensorflow()
    import tensorflow as tf

    from tinypareto.training.batches import draw_batch, moved_boxes

    x = np.zeros((1, 10, 20, 1), np.float32)
    x[0, 3:5, 6:13] = 1
    recipe = Recipe(augment=("flip", "flip_vertical", "shift"), shift=0.2, batch_size=4)
    batch, moves = draw_batch(tf.constant(x), tf.zeros(4, tf.int32), recipe, tf.constant([seed, 0], tf.int64))
    # Each cell of this map stands for 2 rows and 3 columns of the input.
    boxes = moved_boxes(tf.constant([[[18.0, 6, 39, 10, 0]]] * 4), moves, (2, 3)).numpy()
    for image, (box,) in zip(batch.numpy()[..., 0], boxes, strict=True):
        rows, columns = np.nonzero(image)
        assert box.tolist() == [
            3 * columns.min(),
            2 * rows.min(),
            3 * columns.max() + 3,
            2 * rows.max() + 2,
            0,
        ]
