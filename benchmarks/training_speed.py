"""Our trainer against stock Keras `fit`: `python -m benchmarks.training_speed`.

Each side runs in a fresh process on one thread. The time is CPU seconds from an `Architecture` and arrays
to trained weights, so it holds model building and tracing but no imports.
"""

import json
import os
import time
from concurrent.futures import ProcessPoolExecutor
from math import prod
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from tinypareto.network.layers import Dense, InvalidArchitectureError, Softmax, Weighted, kernel_shape
from tinypareto.objectives.criterion import Criterion
from tinypareto.search_spaces.tycnn import TyCnn
from tinypareto.training.recipe import Compression, Recipe

RESULTS = Path(__file__).parent / "results" / "training_speed.json"
SHAPE, SAMPLES, CLASSES = (53, 86, 1), 448, 4
NETWORKS, MAX_MACS, SEED = 16, 20_000_000, 0
SPACE = {
    "kernel": [3, 5, 7],
    "blocks": [1, 2, 3, 4],
    "filters": list(range(6, 23, 2)),
    "dilation": [1, 2],
    "depthwise": [False, True],
    "avg_pool": [False, True],
    "filter_growth": [1, 2, 4],
    "batch_norm": [False, True],
}


def macs(architecture):
    return sum(
        prod(kernel_shape(node.layer, architecture.source_shape(node))) * prod(node.shape[:-1])
        for node in architecture.nodes
        if isinstance(node.layer, Weighted)
    )


def draw_networks(count, seed, shape=SHAPE):
    random, drawn = np.random.default_rng(seed), {}
    while len(drawn) < count:
        knobs = {name: values[random.integers(len(values))] for name, values in SPACE.items()}
        try:
            architecture = TyCnn(**knobs).body(shape).then(Dense(CLASSES)).then(Softmax())
        except InvalidArchitectureError:
            continue
        if macs(architecture) < MAX_MACS:
            drawn[architecture] = knobs
    return drawn


def make_data():
    random = np.random.default_rng(SEED)
    x = random.standard_normal((SAMPLES, *SHAPE), np.float32)
    return x, np.eye(CLASSES, dtype=np.float32)[random.integers(CLASSES, size=SAMPLES)]


def time_ours(architecture, steps):
    from tinypareto.training.runtime import start_tensorflow

    start_tensorflow(threads=1)
    import tensorflow as tf

    from tinypareto.training.trainer import Examples, Trainer

    def loss(logits, targets):
        return tf.nn.softmax_cross_entropy_with_logits(targets, logits)

    examples = Examples(*make_data(), np.ones(SAMPLES, np.float32))
    start = time.process_time()
    Trainer(architecture, Recipe(), Compression(), Criterion(loss)).fit(examples, steps, SEED)
    return time.process_time() - start


def time_stock(architecture, steps):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    from benchmarks.stock_keras import stock_model

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    x, y = make_data()
    batch_size = Recipe().batch_size
    start = time.process_time()
    model = stock_model(architecture)
    model.compile("adam", "categorical_crossentropy")
    model.fit(x, y, batch_size, epochs=steps * batch_size // SAMPLES, verbose=0)
    seconds = time.process_time() - start
    assert int(model.optimizer.iterations) == steps
    return seconds


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main():
    recipe = Recipe()
    epoch = SAMPLES // recipe.batch_size
    steps = round(recipe.steps_for(SAMPLES) / epoch) * epoch  # `fit` counts in whole epochs
    rows = []
    for architecture, knobs in draw_networks(NETWORKS, SEED).items():
        stock, ours = (in_fresh_process(side, architecture, steps) for side in (time_stock, time_ours))
        seconds = {"stock_seconds": round(stock, 2), "our_seconds": round(ours, 2)}
        rows.append({**knobs, "macs": macs(architecture), **seconds, "ratio": round(stock / ours, 2)})
        print(rows[-1], flush=True)
    ratios = [row["ratio"] for row in rows]
    summary = {"steps": steps, "geometric_mean": round(geometric_mean(ratios), 2), "lowest": min(ratios)}
    print(summary)
    RESULTS.write_text(json.dumps({**summary, "networks": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
