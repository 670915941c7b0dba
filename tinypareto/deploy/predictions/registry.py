"""The predictions of each task."""

from tinypareto.deploy.predictions.base import Predictions
from tinypareto.deploy.predictions.classification import ClassPredictions
from tinypareto.deploy.predictions.range_detection import RangePredictions
from tinypareto.deploy.predictions.regression import ValuePredictions

PREDICTIONS: dict[str, type[Predictions]] = {
    "classification": ClassPredictions,
    "regression": ValuePredictions,
    "range_detection": RangePredictions,
}
