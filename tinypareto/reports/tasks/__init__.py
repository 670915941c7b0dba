"""The registry of task views. Each has a module here, and a template of its name in `templates/tasks/`."""

from tinypareto.reports.tasks import classification, detection, range_detection, regression, reidentification

TASK_VIEWS = {
    "classification": classification.VIEW,
    "regression": regression.VIEW,
    "range_detection": range_detection.VIEW,
    "detection": detection.VIEW,
    "reidentification": reidentification.VIEW,
}
