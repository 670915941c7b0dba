"""Files from TensorFlow's own converter, with the operators that ours never have."""

import numpy as np
import pytest

from tests.constraints.targets import ESP32
from tinypareto.constraints.pricing import price
from tinypareto.deploy.interpreter import run_int8
from tinypareto.deploy.tflite_writer import optimize_tflite
from tinypareto.deploy.verify import verify
from tinypareto.errors import UserError
from tinypareto.network.tflite_reader import read_tflite

pytestmark = pytest.mark.slow


def convert(build, shape, batch=1, quantized=True, int8_ends=True):
    import tensorflow as tf
    import tf_keras as keras

    keras.utils.set_random_seed(0)
    source = keras.Input(shape, batch)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(source, build(keras.layers, source)))
    if quantized:
        samples = np.random.default_rng(0).normal(size=(20, 1, 1, *shape)).astype(np.float32)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: map(list, samples)
    if quantized and int8_ends:
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def gated(layers, x):
    x = layers.LeakyReLU()(layers.Conv2D(8, 3)(layers.ZeroPadding2D()(x)))
    gate = layers.Dense(8, activation="sigmoid")(layers.GlobalAveragePooling2D(keepdims=False)(x))
    x = layers.Concatenate()([x * layers.Reshape((1, 1, 8))(gate), layers.Conv2D(4, 1, activation="tanh")(x)])
    x = layers.DepthwiseConv2D(3, depth_multiplier=2)(layers.MaxPooling2D(3, 2, "same")(x))
    return layers.Dense(3, activation="softmax")(layers.GlobalMaxPooling2D()(x))


def sequence(layers, x):
    x = layers.MaxPooling1D()(layers.Conv1D(6, 5, activation="relu")(x))
    return layers.Dense(4, use_bias=False)(layers.Flatten()(layers.Dense(5)(x)))


@pytest.mark.parametrize(("build", "shape", "batch"), [(gated, (12, 12, 3), None), (sequence, (40, 3), 1)])
def test_converted_models_are_verified_and_optimized(build, shape, batch):
    original = convert(build, shape, batch)
    model = optimize_tflite(original, ESP32)
    inputs = np.random.default_rng(0).integers(-128, 128, (20, *shape), np.int8)
    verify(original, inputs, ESP32)
    verify(model, inputs, ESP32)
    assert len(model) < len(original)
    assert np.array_equal(run_int8(model, inputs), run_int8(original, inputs))


def test_an_open_batch_size_is_named_as_the_cause():
    with pytest.raises(UserError, match=r"REDUCE_PROD.*batch size fixed at 1"):
        read_tflite(convert(sequence, (40, 3), batch=None))


def test_float_ends_are_priced_and_a_float_model_is_not():
    assert price(read_tflite(convert(sequence, (40, 3), int8_ends=False)), ESP32).macs == 3240 + 540 + 360
    with pytest.raises(UserError, match="float32"):
        read_tflite(convert(sequence, (40, 3), quantized=False))
