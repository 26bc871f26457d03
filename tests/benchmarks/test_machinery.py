import re
import time
from functools import partial

from benchmarks import contest
from benchmarks.__main__ import PAGE, parts, with_results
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


def test_a_failing_contender_loses_no_other_result():
    works = partial(list, [contest.Entry("works", partial(time.sleep, 0.01), 1, seconds=0)])
    results = contest.run([partial(int, "fails"), works], together=True, limit=300)
    assert list(results) == ["works"] and 0 < results["works"]["rate"] <= 100
