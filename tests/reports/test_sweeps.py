import json

import pytest

import tinypareto
from tests.reports.invented import COUNTS
from tests.reports.synthetic import Model, make_sweep
from tests.reports.test_pick import search
from tests.reports.test_tasks import printed
from tinypareto.reports.sweep_text import sweep_text
from tinypareto.store.records import Repeated
from tinypareto.store.sweep import Member, Sweep


def day(number, right, **settings):
    member = Member(folder=f"{number}-{right}", group=f"[day {number}]", settings=settings)
    return member, right and {"models": (Model(right, 1000),), "kind": COUNTS, "seed": number, "trials": 0}


def devices(path, **second):
    return make_sweep(
        path,
        [
            (Member(folder="a", settings={"device": "a"}), {"models": (Model(0.9, 9000), Model(0.6, 100))}),
            (Member(folder="b", settings={"device": "b"}), {"models": (Model(0.89, 2000),)} | second),
        ],
    )


def test_the_headline_is_the_mean_over_the_groups(tmp_path):
    members = [day(1, 0.9), day(2, 0.8), day(3, 0.55)]
    members[1][1]["repeated"] = Repeated(model="m000", splits=7, mean={"mae": 0.25}, interval=(0.2, 0.3))
    make_sweep(tmp_path, members)
    assert tinypareto.report(tmp_path) == tmp_path / "report.html"
    assert len(list(tmp_path.glob("*/report.html"))) == 3
    files = [(tmp_path / name).read_text() for name in ("report.md", "report.html")]
    for text in (printed(sweep_text(Sweep.read(tmp_path))), *files):
        assert "3 held-out groups: 0.500 mean absolute error, 75.0% rounded accuracy" in text
        assert "test=[day 3]" in text.replace("\\", "")
        assert "7 splits, averages 0.250" in text
        assert "sealed test stays" in text
        assert "different data" not in text
        assert text.count("The linear baseline breaks") == 1


def test_a_mean_waits_for_all_its_groups(tmp_path):
    make_sweep(
        tmp_path, [day(1, 0.9, seed=1), day(2, 0.8, seed=1), day(1, 0.7, seed=2), day(2, None, seed=2)]
    )
    tinypareto.report(tmp_path)
    summary = (tmp_path / "report.md").read_text()
    assert summary.count("Mean over") == summary.count("with seed=1: 0.300") == summary.count("none yet") == 1


def test_a_pick_spans_runs_that_share_their_validation(tmp_path):
    sweep = devices(tmp_path / "sweep")
    model, reason = chosen = tinypareto.pick(sweep)
    assert (model.id, model.cost.macs, chosen.run) == ("m000", 2000, sweep / "b")
    assert "the best, a/m000" in reason
    assert tinypareto.pick(sweep, max_macs=500).run == sweep / "a"
    assert f"search export {sweep / 'b'} m000 " in search("pick", sweep).stdout
    front = json.loads((sweep / "front.json").read_text())["models"]
    assert json.loads(search("pick", sweep, "--json").stdout) == front[-1]


@pytest.mark.parametrize("change", [{"seed": 1}, {"samples": 300}, {"metric": "balanced_accuracy"}])
def test_other_runs_are_listed_to_pick_from(tmp_path, change):
    with pytest.raises(tinypareto.UserError, match="Pick from one of these") as refusal:
        tinypareto.pick(devices(tmp_path, **change))
    assert str(refusal.value).endswith(f"\n  {tmp_path / 'a'}\n  {tmp_path / 'b'}")


@pytest.mark.parametrize("command", [tinypareto.pick, tinypareto.report])
def test_a_sweep_that_has_not_begun_is_refused(tmp_path, command):
    with pytest.raises(tinypareto.UserError, match="No run of"):
        command(make_sweep(tmp_path, [day(1, None)]))
