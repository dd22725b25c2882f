"""The checks of `make soak` fail on what they are there to catch."""

import itertools

import pytest

from soaking import faults, reading, usage, watching
from soaking.messages import require_rows, row_of
from soaking.task import SoakError

WHOLE = [[0, 0, 27, 10, 1000, 9000], [1, 1, 28, 10, 1000, 9000], [2, 2, 29, 10, 1000, 9000]]
HOLED = [[0, 0, 6, 3, 1000, 3000], [0, 21, 27, 3, 7000, 9000], *WHOLE[1:]]


def gap(start, end):
    return {"from": f"1970-01-01T00:00:{start:02}Z", "to": end and f"1970-01-01T00:00:{end:02}Z"}


def judge(rows, gaps=(), due=30, lag=0):
    watching.judge({"rows": rows, "gaps": gaps, "lag": lag}, due, due_ms=20_000)


@pytest.mark.parametrize(
    ("numbers", "complaint"),
    [([0, 2], "lacks 1 rows"), ([0, 1, 1, 2], "1 too many"), ([0, 2, 2], "lacks 1 .* 1 too many")],
)
def test_lost_and_repeated_rows_are_caught(numbers, complaint):
    with pytest.raises(SoakError, match=complaint):
        require_rows("it", map(row_of, numbers), map(row_of, range(3)))


def test_the_newest_may_be_later_than_acknowledged_but_not_earlier():
    later = [3003, 3000, *range(2999, 0, -1)][: reading.ROWS]
    assert reading.newest(list(map(row_of, later)), acknowledged=3000) == later
    assert reading.newest(list(map(row_of, later)), acknowledged=3003) != later


def test_a_window_must_declare_what_it_lacks():
    judge(WHOLE)
    judge(HOLED, [gap(3, 7)])
    judge(WHOLE, [gap(9, None)], due=60)
    judge(WHOLE, due=60, lag=30)
    with pytest.raises(SoakError, match="is between"):
        judge(HOLED, [gap(8, 9)])
    with pytest.raises(SoakError, match="no gap or lag"):
        judge(WHOLE, [gap(3, 7)], due=60)
    with pytest.raises(SoakError, match="duplicates"):
        judge([[0, 0, 27, 11, 1000, 9000], *WHOLE[1:]])


def test_a_leak_is_told_from_warming_up():
    warming = [usage.Usage(*[10 * min(step, 10)] * 3) for step in range(40)]
    assert usage.grown(*usage.early_and_late(warming)) == []
    leaking = [usage.Usage(100 + step, 20 + step, 10 + step) for step in range(40)]
    assert usage.grown(*usage.early_and_late(leaking)) == ["memory", "open files", "threads"]


def test_a_seed_gives_one_order_of_all_faults():
    def first_round(seed):
        return list(itertools.islice(faults.schedule(seed, faults.KINDS, 45), len(faults.KINDS)))

    assert first_round(7) == first_round(7) != first_round(8)
    assert {fault.kinds[0] for fault in first_round(7)} == set(faults.KINDS)
