import pytest

from tests.constraints.targets import ESP32, S3
from tinypareto.constraints.cost import Cost, show_cost
from tinypareto.constraints.device import builtin_devices, load_device
from tinypareto.constraints.limits import Limits
from tinypareto.constraints.pricing import price
from tinypareto.constraints.target import Target
from tinypareto.errors import UserError
from tinypareto.network.architecture import Architecture
from tinypareto.network.layers import Conv
from tinypareto.network.lowering import lower
from tinypareto.settings.document import to_yaml


def own(folder, text):
    (folder / "board.yaml").write_text(text)
    return load_device("board.yaml", folder)


def test_builtin_devices_survive_a_run_folder(tmp_path):
    assert [device.name for device in builtin_devices()] == ["esp32", "esp32-c3", "esp32-s3", "ncs2"]
    for device in builtin_devices():
        assert (
            type(device).parse(device.model_dump(mode="json")) == device == load_device(device.name, tmp_path)
        )


def test_a_board_of_ones_own_changes_limits_and_costs(tmp_path):
    board = own(tmp_path, "base: esp32-s3\nmhz: 80\nram: 1MB\nmax_ram: 2MB\n")
    assert (board.name, board.idf_target, board.flash) == ("board", "esp32s3", S3.device.flash)
    assert Limits().on(board).ram == 1024**2
    with pytest.raises(UserError, match="board can give: its profile says so"):
        Limits.parse({"ram": "3MB"}).on(board)
    graph = lower(Architecture.start((16, 16, 8)).then(Conv(8, (3, 3))))
    assert price(graph, Target(board)).latency_ms == pytest.approx(3 * price(graph, S3).latency_ms, rel=1e-3)
    assert price(graph, Target(board)).arena_bytes == price(graph, S3).arena_bytes


def test_a_profile_needs_no_base(tmp_path):
    assert own(tmp_path, to_yaml(ESP32.device.model_dump(mode="json"))) == ESP32.device


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("base: esp23", r"line 1 \(base\).*Did you mean 'esp32'"),
        ("base: [esp32]", "line 1"),
        ("base: esp32\nmhzz: 80", "line 2.*Did you mean 'mhz'"),
        ("base: esp32\nmhz: 0", r"line 2 \(mhz\)"),
        ("base: esp32\nram: 300KB", "board.yaml.*raise max_ram"),
        ("base: esp32\nidf_target: 'esp32; ls'", "line 2"),
        ("base: esp32\nidf_target: esp32p4", "not modelled"),
        ("mhz: 80", "board.yaml.*is missing"),
        ("", "holds no settings"),
    ],
)
def test_a_faulty_profile_is_explained(tmp_path, text, message):
    with pytest.raises(UserError, match=message) as caught:
        own(tmp_path, text)
    assert caught.value.key == ("device",)


@pytest.mark.parametrize(
    ("name", "message"), [("esp32s3", "Did you mean 'esp32-s3'"), ("no.yaml", "Cannot read")]
)
def test_an_unknown_device_is_explained(tmp_path, name, message):
    with pytest.raises(UserError, match=message) as caught:
        load_device(name, tmp_path)
    assert caught.value.key == ("device",)


def test_limits_default_to_the_devices():
    assert Limits().on(ESP32.device).bounds() == {"ram": 110 * 1024, "flash": 3 * 1024**2}


def test_200_kb_is_refused_on_a_520_kb_chip():
    limits = Limits.parse({"ram": "200KB"})
    with pytest.raises(UserError, match=r"200\.0 KB.*160 KB of static data") as caught:
        limits.on(ESP32.device)
    assert caught.value.key == ("constraints", "ram")
    assert limits.on(S3.device).ram == 200 * 1024


def test_a_limit_is_broken_only_above_it():
    limits = Limits.parse({"ram": 1000, "flash": "2KB", "macs": "3K", "latency": "57ms"})
    assert Limits.parse(limits.model_dump(mode="json")) == limits
    at = {"ram_bytes": 1000, "flash_bytes": 2048, "macs": 3000, "latency_ms": 57}
    cost = Cost(arena_bytes=0, host_arena_bytes=0, preprocess_bytes=0, **at)
    assert limits.broken(cost) == []
    assert limits.broken(cost.model_copy(update={key: value + 1 for key, value in at.items()})) == list(
        limits.bounds()
    )
    assert [show_cost(*bound) for bound in limits.bounds().items()] == ["1000 B", "2.0 KB", "3.0 K", "57 ms"]
