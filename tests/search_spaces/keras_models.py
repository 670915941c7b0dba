"""Build functions as KerasTuner's users write them."""

import keras
import keras_tuner
import tf_keras


def sequential(library, hp):
    layers = library.layers
    model = library.Sequential([library.Input((12, 12, 1)), layers.Rescaling(1 / 255)])
    for block in range(hp.Int("blocks", 1, 2)):
        model.add(layers.Conv2D(hp.Choice(f"filters{block}", [4, 8]), (3, 2), activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    head = hp.Choice("head", ["narrow", "wide"])
    for name, units in (("narrow", [4, 6]), ("wide", [16, 32, 64])):
        with hp.conditional_scope("head", [name]):
            chosen = hp.Choice("units", units)
            if head == name:
                model.add(layers.Dense(chosen, activation="relu"))
    model.add(layers.Dense(3, activation="softmax"))
    hp.Float("learning_rate", 1e-4, 1e-2, sampling="log")
    return model


def functional(library):
    layers = library.layers
    inputs = library.Input((12, 12, 1))
    x = layers.Conv2D(4, 3, padding="same", use_bias=False)(inputs)
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    y = layers.SeparableConv2D(8, 3, 2, padding="same", activation="relu")(x)
    y = library.Sequential([layers.DepthwiseConv2D(3, padding="same", dilation_rate=2), layers.Dense(8)])(y)
    x = layers.Activation("relu")(layers.Add()([layers.Conv2D(8, 1, 2)(x), y]))
    x = x + layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same", use_bias=False)(x))
    x = layers.Dropout(0.2)(layers.GlobalAveragePooling2D()(layers.AveragePooling2D(2)(x)))
    return library.Model(inputs, layers.Softmax()(layers.Dense(3)(x)))


def signal(library):
    layers = library.layers
    convolutions = [
        layers.Conv1D(4, 5, 2),
        layers.MaxPooling1D(),
        layers.ReLU(),
        layers.SeparableConv1D(6, 3),
    ]
    return library.Sequential(
        [library.Input((32, 3)), *convolutions, layers.GlobalMaxPooling1D(), layers.Dense(3)]
    )


class Tuned(keras_tuner.HyperModel):
    def build(self, hp):
        print("what a function prints is no reply")
        return sequential(keras, hp)


def legacy(hp):
    return sequential(tf_keras, hp)
