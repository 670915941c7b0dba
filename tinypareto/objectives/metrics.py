"""What each score is called, and which way is better."""

from typing import NamedTuple


class Metric(NamedTuple):
    title: str
    share: bool = True  # from 0 to 1, and higher is better; any other is an error, and lower is better
    unit: str = ""


METRICS = {
    "accuracy": Metric("accuracy"),
    "balanced_accuracy": Metric("balanced accuracy"),
    "mae": Metric("mean absolute error", share=False),
    "mean_iou": Metric("mean IoU"),
    "average_precision": Metric("average precision"),
    "distance_error": Metric("distance error", share=False, unit="m"),
    "map": Metric("mAP"),
    "map_50_95": Metric("mAP at IoU 0.5 to 0.95"),
    "rank_1": Metric("rank-1 accuracy"),
}


def show_score(metric: str, score: float) -> str:
    _, share, unit = METRICS[metric]
    if share:
        return f"{score:.1%}"
    return (f"{score:,.0f}" if abs(score) >= 100 else f"{score:#.3g}") + (unit and f" {unit}")


def error_of(metric: str, score: float, chance: float) -> float:
    """What a search lowers: 0 is perfect, and about 1 useless. `chance` is the score of the best guess."""
    return 1 - score if METRICS[metric].share else score / (chance or 1)
