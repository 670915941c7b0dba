from pathlib import Path

from benchmarks.pricing_fit import graph_of, table
from tinypareto.constraints.scratch import scratch_sizes


def test_the_s3s_scratch_is_what_esp_nn_asks_for():
    """The table holds what esp-nn 1.2.3's own sizing functions return for random layers."""
    rows = table(Path(__file__).with_name("s3_scratch.csv"))
    assert len(rows) > 100
    for row in rows:
        graph = graph_of(row)
        assert scratch_sizes(graph, graph.operators[0], "esp32s3") == (int(row["scratch"]),), row
        assert scratch_sizes(graph, graph.operators[0], "generic") == ()
