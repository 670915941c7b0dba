"""The predictions of each task."""

from tinypareto.deploy.predictions.base import Predictions
from tinypareto.deploy.predictions.classification import ClassPredictions
from tinypareto.deploy.predictions.detection import BoxPredictions
from tinypareto.deploy.predictions.range_detection import RangePredictions
from tinypareto.deploy.predictions.regression import ValuePredictions
from tinypareto.deploy.predictions.reidentification import EmbeddingPredictions

PREDICTIONS: dict[str, type[Predictions]] = {
    "classification": ClassPredictions,
    "regression": ValuePredictions,
    "range_detection": RangePredictions,
    "detection": BoxPredictions,
    "reidentification": EmbeddingPredictions,
}
