"""Work on a few samples at a time, so that temporaries stay in the processor's cache."""

CHUNK_VALUES = 2**17


def chunks(samples: int, values_each: int) -> list[slice]:
    step = max(CHUNK_VALUES // values_each, 1)
    return [slice(start, start + step) for start in range(0, samples, step)]
