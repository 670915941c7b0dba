"""How a person who sits or stands still moves: displacements in metres, one a scan."""

import numpy as np

from tinypareto.data.simulate.radar import Floats


def chest_motion(times: Floats, rng: np.random.Generator) -> Floats:
    """Breathing, whose pace wanders and whose two halves differ, and the heartbeat."""
    start, wander, beat = rng.uniform(0, 2 * np.pi, 3)
    angle = 2 * np.pi * rng.uniform(0.17, 0.45) * times + start + 0.5 * np.sin(0.25 * times + wander)
    breathing = rng.uniform(1.5e-3, 4e-3) * (np.sin(angle) + 0.2 * np.sin(2 * angle))
    return breathing + 1e-4 * np.sin(2 * np.pi * rng.uniform(0.95, 1.5) * times + beat)


def posture_shifts(times: Floats, rng: np.random.Generator) -> Floats:
    """Now and then the body settles by a centimetre or so, within a second or two."""
    count = rng.poisson(times[-1] / 30)
    moments, seconds = rng.uniform(0, times[-1], (count, 1)), rng.uniform(0.3, 1.0, (count, 1))
    return rng.normal(0, 6e-3, count) @ np.tanh((times - moments) / seconds)
