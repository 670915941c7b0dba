"""The registry of tasks."""

from tinypareto.objectives.classification.task import Classification
from tinypareto.objectives.detection.task import Detection
from tinypareto.objectives.range_detection.task import RangeDetection
from tinypareto.objectives.regression.task import Regression
from tinypareto.objectives.reidentification.task import Reidentification
from tinypareto.objectives.task import Task

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Regression, RangeDetection, Detection, Reidentification)
}
