import json
import multiprocessing
import re
import time
from functools import partial

import numpy as np

from benchmarks import accelerator, agreement, contest, pipelines
from benchmarks.__main__ import PAGE, parts, with_results
from benchmarks.contest import Contender, Entry
from benchmarks.timing import ratio


def test_results_replace_only_their_own_device():
    page = "before\n<!-- end of peak -->\nafter"
    for device, results in ("cpu", "old"), ("gpu", "other"), ("cpu", r"new \1"):
        page = with_results(page, "peak", device, results)
    assert re.sub("<!--.*-->", "", page).split() == ["before", "new", r"\1", "other", "after"]


def test_the_page_has_a_place_for_every_part():
    assert re.findall(r"<!-- end of (\w+) -->", PAGE.read_text("utf-8")) == list(parts(on_cpu=True))


def test_losses_and_absent_peers_stand_out():
    assert [ratio(3.0, theirs) for theirs in (2.0, 6.0, None)] == ["1.5×", "**0.5×**", "not measured"]


def test_a_failing_contender_loses_no_other_result_and_tells_no_path(tmp_path):
    works = partial(list, [Entry("works", partial(time.sleep, 0.01), 1, seconds=0)])
    field = [Contender("fails", partial(open, tmp_path / "private")), Contender("sleeper", works)]
    outcomes = list(contest.run(field, limit=300, places=2))
    assert sorted(name for name, _ in outcomes) == [
        "fails",
        "fails",
        "sleeper",
        "works",
    ]  # it had a second try
    assert 0 < dict(outcomes)["works"]["rate"] <= 100
    assert re.fullmatch(r"FileNotFoundError at contest\.py:\d+", dict(outcomes)["fails"]["failed"])


def test_a_contest_ends_on_time_and_leaves_no_process():
    assert not list(contest.run([Contender("slow", partial(time.sleep, 300))], limit=0.1))
    assert not multiprocessing.active_children()


def test_the_timed_step_is_the_products_and_learns(tiny, tiny_config):
    method = pipelines.Method("SL-CL", tiny_config, "small_convnet", 16, 16)
    losses = []
    for entry in pipelines.radmod_steps("SL-CL", method, 1):
        for _ in range(10):
            entry.call()
            losses.append(entry.facts()["loss"])
    assert entry.items == 3 * 16 and np.mean(losses[-3:]) < np.mean(losses[:3])
    assert pipelines.stack_width(tiny(), 10) == 10


def test_one_wrong_class_differs_but_one_odd_signal_does_not():
    values = np.random.default_rng(0).normal(size=(agreement.REPEATS, 12, 64))

    def agrees(place, change=-1):
        changed = values.copy()
        changed[place] *= change
        return agreement.compared({"values": changed}, {"values": values}, 1e-3)["agrees"]

    assert agrees(np.s_[0, 3]) and agrees(..., 1.0001)
    assert not (agrees(np.s_[:, 3]) or agrees(..., 1.01) or agrees(np.s_[0, 3], np.nan))
    assert not agreement.compared({"values": values[:, 1:]}, {"values": values}, 1e-3)["agrees"]


def test_a_stopped_run_keeps_its_results_and_judges_by_pytorchs_best(monkeypatch, tmp_path):
    machine = {"backend": "gpu", "hardware": "1 × card", "gb": 80, "versions": {}}
    rates = {
        "SL-CL radmod": 180,
        "SL-CL captured": 100,
        "SL-CL compiled": 60,
        "SRM radmod": 5,
        "SRM compiled": 1,
    }
    rates |= {"seeds radmod": 500, "seeds side by side": 200}

    def outcomes(field, *_):
        if field[0].name == "probe":
            yield "machine", machine
            return
        assert field[0].name == "SL-CL in radmod" and field[0].head_start
        yield from ((name, {"rate": float(rate)}) for name, rate in rates.items())
        yield "scanner here", {"values": np.ones((1, 2, 3))}
        yield "scanner on the CPU", {"values": -np.ones((1, 2, 3))}
        yield "CMM in PyTorch, compiled", contest.fault(contest.Lacking("PyTorch is not installed"))
        assert "1.8×" in (tmp_path / "out.md").read_text("utf-8")  # as a kill would leave it
        raise KeyboardInterrupt

    monkeypatch.setattr(contest, "run", outcomes)
    accelerator.measure(list(accelerator.ROWS), tmp_path / "out.md", 570, None)
    text = (tmp_path / "out.md").read_text("utf-8")
    for expected in ("Stopped after", "| 1.8× | 1.5× | 2× | must |", "| 2.5× | 3× | 6× | **neither** |"):
        assert expected in text
    assert "| not measured | 1.1× |" in text and "PyTorch is not installed" in text
    assert "| scanner | **differs** |" in text and "| model radar | not measured |" in text
    assert json.loads(re.search("```json(.*)```", text, re.DOTALL)[1])["seeds radmod"] == {"rate": 500}
