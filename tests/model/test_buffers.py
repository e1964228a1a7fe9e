import pytest
from model.harness import BUFFER_WORDS, OLDEST, X, Y, Z


def test_a_store_is_visible_at_once_unless_held(memory):
    memory.store(0, X, 1, hold=True)
    memory.store(0, Y, 2)
    assert (memory.load(1, X), memory.load(1, Y)) == (0, 2)


def test_a_thread_reads_its_newest_held_store_however_old_it_asks(memory):
    memory.store(1, X, 9)
    memory.store(0, X, 1, hold=True)
    newest = memory.store(0, X, 2, hold=True)
    assert memory.load(1, X) == 9
    assert memory.load(0, X, OLDEST) == memory.raw(X) == 2
    assert (memory.read.source, memory.read.age) == (newest, 0)


def test_a_handover_swaps_only_the_bytes_written(memory):
    memory.store(0, X + 2, 0xAAAA, size=2, hold=True)
    memory.switch(1)
    assert memory.raw(X) == 0
    memory.write_raw(X, 0x11, size=1)
    memory.write_raw(X + 4, 0x22, size=1)
    memory.switch(0)
    assert memory.raw(X) == 0x22_AAAA_0011
    memory.switch(1)
    assert memory.raw(X) == 0x22_0000_0011


def test_parking_or_resuming_twice_changes_nothing(memory):
    memory.store(0, X, 1, hold=True)
    for call, seen in [("park", 0), ("park", 0), ("resume", 1), ("resume", 1), ("park", 0)]:
        getattr(memory.lib, f"kconc_memory_{call}")(memory.state, 0)
        assert memory.raw(X) == seen


def test_an_unwatched_store_over_a_held_one_survives_a_handover(memory):
    memory.store(0, X, 1, hold=True)
    memory.write_raw(X, 2)
    assert (memory.load(1, X), memory.load(0, X)) == (0, 2)


def test_a_store_across_words_commits_whole_and_is_announced_once(memory):
    value = int.from_bytes(bytes(range(1, 21)), "little")
    tag = memory.store(0, 5, value, size=20, hold=True)
    assert memory.load(1, 5, size=20) == 0
    assert memory.commit(0, tag)
    assert memory.load(1, 5, size=20) == value
    assert memory.committed == [tag]
    assert not memory.commit(0, tag)


@pytest.mark.parametrize("order", ["mb", "grace_period"])
def test_a_full_barrier_drains_oldest_first(memory, order):
    tags = [memory.store(0, address, 1, hold=True) for address in (Y, X)]
    memory.barrier(0, order)
    assert memory.committed == tags
    assert (memory.load(1, X), memory.load(1, Y)) == (1, 1)


@pytest.mark.parametrize(
    "order",
    [
        "plain",
        "relaxed",
        "rmb",
        "wmb",
        "acquire",
        "before_atomic",
        "after_atomic",
        "after_spinlock",
    ],
)
def test_other_barriers_drain_nothing(memory, order):
    memory.store(0, X, 1, hold=True)
    memory.barrier(0, order)
    assert memory.load(1, X) == 0


def test_stores_to_one_place_commit_in_program_order(memory):
    first = memory.store(0, X, 1, hold=True)
    memory.store(0, Y, 1, hold=True)
    second = memory.store(0, X, 2, hold=True)
    memory.store(0, X, 3, hold=True)
    memory.commit(0, second)
    assert memory.committed == [first, second]
    assert memory.history(X) == [0, 1, 2]
    memory.store(0, X, 4)
    assert (memory.history(X), memory.history(Y)) == ([0, 1, 2, 3, 4], [0])


def test_neighbours_in_one_word_commit_in_either_order(memory):
    memory.store(0, X, 1, size=4, hold=True)
    memory.commit(0, memory.store(0, X + 4, 1, size=4, hold=True))
    assert memory.load(1, X) == 1 << 32


def test_a_commit_takes_along_stores_that_overlap_it_through_another(memory):
    low = memory.store(0, X, 1, size=1, hold=True)
    wide = memory.store(0, X, 0x0202, size=2, hold=True)
    high = memory.store(0, X + 1, 3, size=1, hold=True)
    memory.commit(0, high)
    assert memory.committed == [low, wide, high]
    assert memory.load(1, X) == 0x0302


def test_a_parked_store_commits_beneath_one_that_the_running_thread_holds(memory):
    parked = memory.store(0, X, 1, hold=True)
    memory.store(1, X, 2, hold=True)
    memory.commit(0, parked)
    assert (memory.load(1, X), memory.load(2, X)) == (2, 1)
    memory.barrier(1, "mb")
    assert memory.history(X) == [0, 1, 2]


def test_a_full_buffer_commits_the_store_and_counts_it(memory):
    for index in range(BUFFER_WORDS):
        memory.store(0, Z + 8 * index, 1, hold=True)
    assert memory.was_held and memory.state.full_buffers == 0
    memory.store(0, X, 1, hold=True)
    assert not memory.was_held and memory.state.full_buffers == 1
    assert (memory.load(1, X), memory.load(1, Z)) == (1, 0)


@pytest.mark.parametrize("size", [0, 257])
def test_an_empty_or_very_long_store_is_never_held(memory, size):
    memory.store(0, X, 0, size=size, hold=True)
    assert not memory.was_held


def test_a_very_long_store_comes_after_the_held_ones_that_it_covers(memory):
    memory.store(0, Y, 1, hold=True)
    memory.store(0, X, 0, size=300)
    memory.switch(1)
    memory.barrier(0, "mb")
    assert memory.history(Y) == [0]


@pytest.mark.parametrize("size", [8, 800])
def test_freed_memory_has_no_held_stores_and_no_history(memory, size):
    memory.store(0, X, 1)
    memory.store(0, Y, 1)
    memory.store(0, Y, 2, hold=True)
    memory.switch(1)
    memory.forget(Y, size)
    assert (memory.history(X), memory.history(Y)) == ([0, 1], [2])
    memory.write_raw(Y, 7)
    assert memory.load(0, Y) == 7


def test_forgetting_half_a_word_keeps_the_other_half(memory):
    memory.store(0, X, 0x1_0000_0001)
    memory.forget(X + 4, 4)
    assert memory.history(X) == [0x1_0000_0000, 0x1_0000_0001]
