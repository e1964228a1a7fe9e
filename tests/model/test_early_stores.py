"""Thread 0 makes a store early, thread 1 answers it, and thread 0 loads that on its way."""

import pytest
from model.harness import OLDEST, X, Y, Z


def answered(memory, order="relaxed"):
    tag = memory.store_early(0, Y, 1)
    memory.store(1, X, memory.load(1, Y))
    assert memory.load(0, X, order=order) == 1
    return tag


def test_it_is_seen_at_once_and_owed_until_it_is_reached(memory):
    tag = answered(memory)
    assert memory.owes()
    assert memory.reach(0, tag, Y) and not memory.owes()
    assert memory.history(Y) == [0, 1]


@pytest.mark.parametrize(
    ("order", "breaks"),
    [("mb", True), ("grace_period", True), ("rmb", False), ("wmb", False), ("after_atomic", False)],
)
def test_only_a_full_barrier_on_the_way_breaks_it(memory, order, breaks):
    tag = answered(memory)
    memory.barrier(0, order)
    memory.reach(0, tag, Y)
    assert memory.owes() == breaks


@pytest.mark.parametrize("tie", ["acquire", "release", "after", "data", "branch"])
def test_it_breaks_if_anything_ties_it_to_the_later_load(memory, tie):
    tag = answered(memory, "acquire" if tie == "acquire" else "relaxed")
    if tie == "branch":
        memory.branch(0, memory.read.time)
    times = {tie: memory.read.time} if tie in ("after", "data") else {}
    memory.reach(0, tag, Y, order="release" if tie == "release" else "relaxed", **times)
    assert memory.owes()


def test_it_may_depend_on_a_load_that_reads_from_before_it(memory):
    memory.store(1, Z, 1)
    tag = answered(memory)
    memory.load(0, Z, order="acquire")
    memory.branch(0, memory.read.time)
    memory.reach(0, tag, Y, data=memory.read.time)
    assert not memory.owes()


@pytest.mark.parametrize(("undisturbed", "breaks"), [(False, True), (True, False)])
def test_a_store_that_it_must_follow_goes_early_too_if_nobody_could_tell(
    memory, undisturbed, breaks
):
    tag = answered(memory)
    memory.store(0, Z, 1, undisturbed=undisturbed)
    memory.barrier(0, "wmb")
    memory.reach(0, tag, Y)
    assert memory.owes() == breaks


def test_an_exchange_on_the_way_goes_no_earlier_than_its_read(memory):
    tag = answered(memory)
    memory.barrier(0, "rmb")
    memory.store(0, Z, 1, atomic=True, exchanges=True, undisturbed=True)
    memory.barrier(0, "wmb")
    memory.reach(0, tag, Y)
    assert memory.owes()


@pytest.mark.parametrize(("places", "breaks"), [((Z, Y), False), ((Y, Z), True)])
def test_two_early_stores_keep_the_order_of_a_write_barrier(memory, places, breaks):
    tags = {address: memory.store_early(0, address, 1) for address in places}
    memory.reach(0, tags[Z], Z)
    memory.barrier(0, "wmb")
    memory.reach(0, tags[Y], Y)
    assert memory.owes() == breaks


def test_its_own_thread_reads_from_before_it_until_it_gets_there(memory):
    memory.store(1, Y, 7)
    tag = memory.store_early(0, Y, 1)
    memory.store(1, Y, 2)
    assert (memory.load(0, Y), memory.read.is_old) == (7, True)
    memory.reach(0, tag, Y)
    assert (memory.load(0, Y, OLDEST), memory.load(0, Y), memory.owes()) == (1, 2, False)


def test_a_wide_load_on_the_way_misses_only_its_bytes(memory):
    tag = memory.store_early(0, X + 2, 0xAAAA, size=2)
    memory.store(1, X + 4, 0xBB, size=1)
    assert (memory.load(1, X), memory.load(0, X)) == (0xBB_AAAA_0000, 0xBB_0000_0000)
    memory.reach(0, tag, X + 2, size=2)
    assert memory.load(0, X) == 0xBB_AAAA_0000


@pytest.mark.parametrize(("address", "breaks"), [(X + 3, True), (X + 4, False)])
def test_a_store_on_the_way_breaks_it_only_if_they_overlap(memory, address, breaks):
    tag = memory.store_early(0, X, 1, size=4)
    memory.store(0, address, 2, size=1)
    memory.reach(0, tag, X, size=4)
    assert memory.owes() == breaks


@pytest.mark.parametrize(("address", "size"), [(Y, 4), (X, 8), (X + 4, 4)])
def test_it_must_be_reached_with_the_very_same_bytes(memory, address, size):
    tag = memory.store_early(0, X, 1, size=4)
    assert not memory.reach(0, tag, address, size) and memory.owes()


def test_it_follows_its_threads_held_store_there_and_anothers_held_update(memory):
    memory.add(1, X, 5, hold=True)
    memory.store(0, X, 7, hold=True)
    memory.store_early(0, X, 9)
    assert memory.history(X) == [0, 5, 7, 9]


def test_it_goes_beneath_a_store_that_the_running_thread_holds(memory):
    memory.store(1, X, 2, hold=True)
    memory.store_early(0, X, 1)
    assert (memory.load(1, X), memory.load(2, X)) == (2, 1)


def test_none_is_made_across_words_or_past_the_limit(memory):
    assert memory.store_early(0, X + 6, 1, size=4) is None
    room = memory.lib.KCONC_MAX_EARLY
    made = [memory.store_early(0, address, 1, size=1) for address in range(room + 1)]
    assert all(made[:room]) and made[room] is None
