"""Each barrier orders what LKMM says, and nothing else."""

import pytest
from model.harness import OLDEST, X, Y, Z

LOCK, OTHER_LOCK, COUNTER = 32, 40, 48


def write_in_turn(memory, *addresses):
    for address in addresses:
        memory.store(0, address, 1)


def test_a_write_barrier_puts_stores_in_order_and_commits_none(memory):
    first = memory.store(0, X, 1, hold=True)
    memory.barrier(0, "wmb")
    second, third = memory.store(0, Y, 1, hold=True), memory.store(0, Z, 1, hold=True)
    assert memory.committed == []
    memory.commit(0, third)
    assert memory.committed == [first, third] and second not in memory.committed


def test_a_store_that_is_not_held_commits_only_those_before_the_write_barrier(memory):
    memory.store(0, X, 1, size=2, hold=True)
    memory.barrier(0, "wmb")
    memory.store(0, X + 2, 1, size=2, hold=True)
    memory.store(0, X + 4, 1, size=4)
    assert memory.load(1, X) == 0x1_0000_0001


def test_a_release_follows_earlier_stores_and_later_ones_pass_it(memory):
    first = memory.store(0, X, 1, hold=True)
    release = memory.store(0, Y, 1, order="release", hold=True)
    memory.store(0, Z, 1)
    assert memory.committed == []
    memory.commit(0, release)
    assert memory.committed == [first, release]


def test_a_read_barrier_moves_the_window_only_to_what_was_read(memory):
    write_in_turn(memory, X, Y, Z)
    memory.load(1, Y)
    memory.barrier(1, "rmb")
    assert (memory.load(1, X, OLDEST), memory.load(1, Z, OLDEST)) == (1, 0)


@pytest.mark.parametrize(("no_return", "oldest"), [(False, 1), (True, 0)])
def test_a_read_barrier_passes_by_an_update_that_returns_nothing(memory, no_return, oldest):
    write_in_turn(memory, X, Y)
    memory.add(1, Y, 1, no_return=no_return)
    memory.barrier(1, "rmb")
    assert memory.load(1, X, OLDEST) == oldest


def test_an_acquire_orders_itself_and_no_earlier_load(memory):
    write_in_turn(memory, X, Y, Z, COUNTER)
    memory.load(1, COUNTER)
    memory.load(1, Y, order="acquire")
    assert (memory.load(1, X, OLDEST), memory.load(1, Z, OLDEST)) == (1, 0)


def test_a_write_and_a_read_barrier_are_no_full_barrier(memory):
    write_in_turn(memory, Y)
    memory.store(1, X, 1)
    memory.barrier(1, "wmb")
    memory.barrier(1, "rmb")
    assert memory.load(1, Y, OLDEST) == 0


def test_an_acquire_of_the_threads_own_release_orders_nothing(memory):
    write_in_turn(memory, Y)
    memory.store(1, X, 1, order="release")
    memory.load(1, X, order="acquire")
    assert memory.load(1, Y, OLDEST) == 0


def test_after_an_unlock_and_a_lock_only_a_load_passes_a_store(memory):
    write_in_turn(memory, X, Y, Z)
    memory.lock(1, LOCK)
    memory.load(1, Y)
    store = memory.store(1, COUNTER, 1, hold=True)
    unlock = memory.unlock(1, LOCK, hold=True)
    memory.lock(1, OTHER_LOCK)
    assert store in memory.committed and unlock not in memory.committed
    assert (memory.load(1, X, OLDEST), memory.load(1, Z, OLDEST)) == (1, 0)


def test_a_lock_alone_lets_earlier_accesses_in(memory):
    write_in_turn(memory, X, Y)
    memory.load(1, Y)
    memory.store(1, Z, 1, hold=True)
    memory.lock(1, LOCK)
    assert (memory.load(1, X, OLDEST), memory.committed) == (0, [])


@pytest.mark.parametrize("order", ["after_atomic", "after_spinlock"])
def test_a_barrier_after_an_operation_orders_only_up_to_it(memory, order):
    write_in_turn(memory, Y)
    before = memory.store(1, X, 1, hold=True)
    memory.add(1, COUNTER, 1) if order == "after_atomic" else memory.lock(1, LOCK)
    memory.store(1, Z, 1, hold=True)
    memory.barrier(1, order)
    assert (memory.committed, memory.load(1, Y, OLDEST)) == ([before], 1)


@pytest.mark.parametrize("order", ["after_atomic", "after_spinlock"])
def test_such_a_barrier_passes_by_the_other_kind_of_operation(memory, order):
    memory.store(1, X, 1, hold=True)
    memory.lock(1, LOCK) if order == "after_atomic" else memory.add(1, COUNTER, 1)
    memory.barrier(1, order)
    assert memory.committed == []


@pytest.mark.parametrize("fails", [False, True])
def test_a_barrier_before_an_atomic_takes_effect_there(memory, fails):
    write_in_turn(memory, Y, Z)
    before = memory.store(1, X, 1, hold=True)
    memory.barrier(1, "before_atomic")
    memory.store(1, LOCK, 1, hold=True)
    assert (memory.committed, memory.load(1, Y, OLDEST)) == ([], 0)
    memory.load(1, COUNTER, atomic=True) if fails else memory.add(1, COUNTER, 1)
    assert (memory.committed, memory.load(1, Z, OLDEST)) == ([before], 1)


def test_an_update_that_fails_may_read_an_old_value(memory):
    write_in_turn(memory, X)
    assert memory.load(1, X, OLDEST, atomic=True) == 0
