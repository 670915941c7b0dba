import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.experiments import drive, experiment
from tinypareto.errors import UserError
from tinypareto.experiment.spaces import parse_space
from tinypareto.search_spaces.resnet import ResNet
from tinypareto.settings.document import Document, parse_yaml

EXAMPLE = parse_yaml(
    """
family: custom
knobs: {width: [4, 8], depth: {min: 0, max: 2}}
layers:
  - average_pool: {size: 2, repeat: [0, 1]}
  - conv: {filters: $width, kernel: [3, 5]}
  - stage:
      repeat: $depth
      layers:
        - residual:
            - conv: {filters: $width * 1.5, separable: [false, true]}
            - conv: {filters: $width * 2, activation: none}
  - one_of: [global_average, max_pool: [2, 3], stage: [global_max, dense: 8]]
  - dropout: 0.1
""",
    "example",
)[0]


def test_resnet_8_can_be_written_out():
    def block(filters, stride):
        return {
            "residual": [
                {"conv": {"filters": filters, "stride": stride}},
                {"conv": {"filters": filters, "activation": "none"}},
            ]
        }

    layers = [{"conv": 16}, block(16, 1), block(32, 2), block(64, 2), "global_average"]
    space = parse_space({"family": "custom", "layers": layers})
    assert space.resolve({}).body((32, 32, 3)) == ResNet().body((32, 32, 3))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.randoms(use_true_random=False))
def test_what_is_written_reads_back_and_idle_knobs_change_nothing(random):
    space = parse_space(EXAMPLE)
    params, other = ({name: knob.at(random.random()) for name, knob in space.knobs.items()} for _ in "ab")
    network = space.resolve(params)
    assert space.resolve(other | {name: params[name] for name in space.active(params)}) == network
    assert parse_space(space.written()).resolve(params) == network
    assert parse_space(network.written()).resolve({}) == network


def test_a_search_lists_each_network_once_and_resumes(tmp_path):
    values = experiment(tmp_path, space=EXAMPLE, budget={"trials": 3})
    survey = drive(values, tmp_path / "run").record.survey
    assert (survey.size, survey.invalid, survey.duplicates) == (2 * 2 * 2 * (1 + 2 * 2) * 4, 0, 0)
    values = Document.read(tmp_path / "run" / "experiment.yaml").values | {"budget": {"trials": 4}}
    assert len(drive(values, tmp_path / "run").trials) == 4


@pytest.mark.parametrize(
    ("layer", "line", "message"),
    [
        ("cnov: 8", 6, "Did you mean 'conv'"),
        ("conv: {filter: 8}", 6, "Did you mean 'filters'"),
        ("conv: {kernel: 3}", 6, "'filters' is missing"),
        ("conv: {filters: 8, kernel: 3by3}", 6, "is no size"),
        ("conv: $widht", 6, "Did you mean 'width'"),
        ("conv: $width * 0", 6, "0 is not valid"),
        ("conv: $width + 1", 6, "a multiple"),
        ("conv: {filters: 8, activation: $width}", 6, "is not valid"),
        ("{conv: 8, kernel: 3}", 6, "one name"),
        ("global_average: 2", 6, "alone"),
        ("one_of: [max_pool]", 6, "two layers or more"),
        ("residual: {repeat: 2}", 6, "no 'layers'"),
        ("stage: 3", 6, "should be a list"),
        ("stage: [" * 7 + "max_pool" + "]" * 7, 6, "nested past the limit"),
        ("stage: {repeat: 32, layers: [conv: {filters: 8, repeat: [1, 32]}]}", 4, "the limit is 300"),
        (f"stage: [{'max_pool, ' * 400}]", 6, "past the limit of 300"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, layer, line, message):
    start = "space:\n  family: custom\n  knobs: {width: [4, 8]}\n  layers:\n    - conv: $width\n"
    (path := tmp_path / "own.yaml").write_text(f"{start}    - {layer}\n")
    document = Document.read(path)
    with pytest.raises(UserError, match=f"line {line} .*{message}"), document.blame():
        parse_space(document.values["space"])
