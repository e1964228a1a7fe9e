import random

import pytest
from model.harness import OLDEST, Memory, X, Y


def test_a_held_update_is_hidden_from_loads_but_not_from_updates(memory):
    memory.add(0, X, 1, hold=True)
    assert memory.load(1, X) == 0
    memory.add(1, X, 10, hold=True)
    assert (memory.load(1, X), memory.load(2, X)) == (11, 1)


def test_a_claim_commits_updates_and_leaves_stores(memory):
    memory.add(0, X, 1, hold=True)
    memory.store(0, Y, 1, hold=True)
    memory.claim(1, X, size=16)
    assert (memory.raw(X), memory.raw(Y)) == (1, 0)


@pytest.mark.parametrize("hold", [False, True])
def test_no_store_comes_between_an_update_and_what_it_read(memory, hold):
    memory.add(0, X, 1, hold=True)
    memory.store(1, X, 5, hold=hold)
    memory.barrier(1, "mb")
    memory.barrier(0, "mb")
    assert memory.history(X) == [0, 1, 5]


def test_an_update_may_stay_held_behind_the_store_that_it_read(memory):
    memory.store(0, X, 5, hold=True)
    memory.add(0, X, 1, hold=True)
    memory.add(1, X, 10)
    memory.barrier(0, "mb")
    assert memory.history(X) == [0, 10, 5, 6]


def test_an_update_that_reads_its_own_buffer_leaves_anothers_held(memory):
    memory.add(1, X, 10, hold=True)
    memory.store(0, X, 5, hold=True)
    memory.add(0, X, 1, hold=True)
    assert memory.committed == []
    memory.barrier(0, "mb")
    assert memory.history(X) == [0, 10, 5, 6] and not memory.is_void()


def test_a_store_to_a_neighbour_leaves_an_update_held(memory):
    memory.add(0, X, 1, size=4, hold=True)
    memory.store(1, X + 4, 1, size=4)
    assert memory.load(1, X, size=4) == 0


def test_a_fully_ordered_update_is_never_held_and_orders_both_sides(memory):
    memory.store(1, Y, 1)
    before = memory.store(0, X, 1, hold=True)
    memory.add(0, 16, 1, order="mb", hold=True)
    assert not memory.was_held and memory.committed == [before]
    assert memory.load(0, Y, OLDEST) == 1


def test_an_acquiring_update_orders_later_loads_after_its_read_and_drains_nothing(memory):
    for address in (Y, 16, 24):
        memory.store(1, address, 1)
    memory.store(0, X, 1, hold=True)
    memory.add(0, 16, 1, order="acquire")
    assert (memory.load(0, Y, OLDEST), memory.load(0, 24, OLDEST), memory.load(1, X)) == (1, 0, 0)


@pytest.mark.parametrize(("dependency", "oldest"), [(False, 0), (True, 1)])
def test_a_relaxed_update_orders_only_through_a_dependency(memory, dependency, oldest):
    memory.store(1, X, 1)
    memory.store(1, Y, 1)
    memory.add(0, Y, 1, dependency=dependency)
    assert memory.load(0, X, OLDEST) == oldest


@pytest.mark.parametrize("resumed", [False, True])
def test_an_unwatched_store_replaces_a_parked_update(memory, resumed):
    tag = memory.add(0, X, 1, hold=True)
    memory.switch(1)
    assert not memory.is_void()
    memory.write_raw(X, 7)
    assert memory.is_void()
    if resumed:
        memory.switch(0)
    memory.commit(0, tag)
    assert memory.raw(X) == 7 and memory.committed == [tag]
    assert memory.is_void()


def test_freeing_commits_an_update_before_a_store_that_it_did_not_read(memory):
    memory.store(0, X, 5, hold=True)
    memory.add(1, X, 1, hold=True)
    memory.forget(X, 8)
    assert memory.raw(X) == 5


def test_random_updates_of_mixed_sizes_lose_nothing(compiled_model):
    for seed in range(200):
        choose, memory = random.Random(seed), Memory(compiled_model)
        total, held = 0, []
        for _ in range(30):
            thread, size = choose.randrange(3), choose.choice([1, 2, 4, 8])
            address = choose.randrange(0, 16, size)
            held.append((thread, memory.add(thread, address, 1, size, hold=choose.random() < 0.8)))
            total += 1 << 8 * address
            if choose.random() < 0.3:
                memory.commit(*choose.choice(held))
            assert not memory.is_void(), seed
        for thread in range(3):
            memory.barrier(thread, "mb")
        assert memory.raw(X, 16) == total, seed


def test_random_stores_of_mixed_sizes_land_in_the_order_of_their_commits(compiled_model):
    for seed in range(200):
        choose, memory = random.Random(seed), Memory(compiled_model)
        stores = {}
        for value in range(1, 8):
            thread, size = choose.randrange(3), choose.choice([1, 2, 4, 8])
            address, content = choose.randrange(0, 8, size), bytes([value] * size)
            tag = memory.store(thread, address, int.from_bytes(content), size, hold=True)
            stores[tag] = (thread, address, content)
            chosen = choose.choice(list(stores))
            memory.commit(stores[chosen][0], chosen)

            viewer, expected = choose.choice([thread, choose.randrange(3)]), bytearray(8)
            own = [t for t in stores if stores[t][0] == viewer and t not in memory.committed]
            for _, start, written in (stores[t] for t in memory.committed + own):
                expected[start : start + len(written)] = written
            assert memory.load(viewer, X) == int.from_bytes(expected, "little"), seed


def test_an_update_leaves_a_held_one_of_its_neighbour_alone(memory):
    memory.add(0, X, 1, size=4, hold=True)
    memory.add(1, X + 4, 1, size=4)
    assert memory.load(1, X) == 1 << 32
    memory.barrier(0, "mb")
    assert memory.load(1, X) == 1 << 32 | 1
