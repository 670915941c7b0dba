from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

from tinypareto.constraints.planner import (
    Buffer,
    greedy_offsets,
    height,
    least_height,
    offsets_below,
    overlap,
)

sizes = st.integers(1, 40).map(lambda size: 16 * size)
buffer_lists = st.lists(
    st.builds(
        lambda size, first, life: Buffer(size, first, first + life),
        sizes,
        st.integers(0, 8),
        st.integers(0, 4),
    ),
    min_size=1,
    max_size=14,
)


def collide(buffers, offsets):
    cells = [
        {(step, byte) for step in range(first, last + 1) for byte in range(at, at + size, 16)}
        for (size, first, last), at in zip(buffers, offsets, strict=True)
    ]
    return any(one & other for one, other in combinations(cells, 2))


@given(buffer_lists)
def test_plans_are_aligned_and_free_of_collisions(buffers):
    greedy = greedy_offsets(buffers)
    ceiling = height(buffers, greedy) + 16
    for offsets in (greedy, offsets_below(buffers, ceiling) or greedy):
        assert not collide(buffers, offsets)
        assert all(at >= 0 and at % 16 == 0 for at in offsets)
        assert least_height(buffers) <= height(buffers, offsets) < ceiling


@given(buffer_lists, st.data())
def test_overlaps_are_found(buffers, data):
    offsets = [data.draw(sizes) for _ in buffers]
    assert overlap(buffers, offsets) == collide(buffers, offsets)


@given(st.lists(st.tuples(sizes, sizes), min_size=2, max_size=30))
def test_a_chain_takes_only_its_largest_step_once_the_runtime_has_placed_the_scratch(layers):
    activations = [Buffer(size, step, step + 1) for step, (size, _) in enumerate(layers)]
    scratch = [Buffer(size, step, step) for step, (_, size) in enumerate(layers) if step]
    buffers = activations + scratch
    planned = offsets_below(buffers, 10**6)[: len(activations)]
    offsets = greedy_offsets(buffers, planned)
    assert not collide(buffers, offsets)
    assert height(buffers, offsets) == max(a + b + extra for (a, _), (b, extra) in pairwise(layers))
