"""The registry of task views. Each has a module here, and a template of its name in `templates/tasks/`."""

from tinypareto.reports.tasks import classification, range_detection, regression

TASK_VIEWS = {
    "classification": classification.VIEW,
    "regression": regression.VIEW,
    "range_detection": range_detection.VIEW,
}
