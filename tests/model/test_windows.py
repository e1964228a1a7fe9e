from model.harness import HISTORY_WORDS, OLDEST, X, Y, Z


def publish(memory):
    memory.store(0, X, 1)
    memory.barrier(0, "wmb")
    memory.store(0, Y, 1)


def test_a_load_goes_back_as_far_as_asked_and_names_its_store(memory):
    tags = [memory.store(0, X, value) for value in (1, 2, 3)]
    assert memory.load(1, X, OLDEST) == 0
    assert memory.read.age == 3 and memory.read.source not in tags
    assert memory.load(1, X, 1) == 2
    assert (memory.read.age, memory.read.source) == (1, tags[1])
    assert memory.raw(X) == 3


def test_a_relaxed_load_orders_no_other_location(memory):
    publish(memory)
    assert (memory.load(1, Y), memory.load(1, X, OLDEST)) == (1, 0)


def test_a_full_barrier_closes_its_own_window_and_no_other(memory):
    publish(memory)
    memory.barrier(1, "mb")
    memory.store(0, X, 2)
    assert (memory.load(1, X, OLDEST), memory.load(2, X, OLDEST)) == (1, 0)


def test_a_grace_period_closes_every_window(memory):
    publish(memory)
    memory.barrier(0, "grace_period")
    assert memory.load(1, X, OLDEST) == 1


def test_a_thread_never_reads_older_than_it_last_read(memory):
    for value in (1, 2, 3):
        memory.store(0, X, value)
    assert [memory.load(1, X, age) for age in (2, OLDEST, 0, OLDEST)] == [1, 1, 3, 3]


def test_a_thread_never_reads_older_than_it_last_wrote(memory):
    memory.store(0, X, 1)
    memory.store(1, X, 2)
    memory.store(0, X, 3)
    assert memory.load(1, X, OLDEST) == 2


def test_looking_leaves_no_mark(memory):
    publish(memory)
    assert memory.load(1, X, order="acquire", dependency=True, look=True) == 1
    assert memory.load(1, X, OLDEST) == 0


def test_a_dependency_moves_the_window_to_the_store_read_and_not_to_now(memory):
    publish(memory)
    memory.store(0, Z, 1)
    memory.load(1, Y, dependency=True)
    assert (memory.load(1, X, OLDEST), memory.load(1, Z, OLDEST)) == (1, 0)


def test_a_dependency_on_an_old_value_orders_only_what_came_before_that(memory):
    publish(memory)
    memory.load(1, Y, OLDEST, dependency=True)
    assert memory.load(1, X, OLDEST) == 0


def test_a_dependency_counts_the_bytes_that_were_not_forwarded(memory):
    publish(memory)
    memory.store(1, Y + 4, 1, size=4, hold=True)
    assert memory.load(1, Y, OLDEST, dependency=True) == 0x1_0000_0001
    assert memory.load(1, X, OLDEST) == 1


def test_a_dependency_on_an_unwatched_store_closes_the_window(memory):
    memory.store(0, Y, 1)
    memory.store(0, X, 1)
    memory.write_raw(Y, 2)
    memory.load(1, Y, dependency=True)
    assert memory.load(1, X, OLDEST) == 1


def test_a_dependency_on_a_very_long_store_sees_what_came_before_it(memory):
    memory.store(0, X, 1)
    memory.store(0, Y, 1, size=300, order="release")
    memory.load(1, Y, dependency=True)
    assert memory.load(1, X, OLDEST) == 1


def test_history_is_not_served_once_unwatched_code_has_stored(memory):
    memory.store(0, X, 1)
    memory.write_raw(X, 2)
    assert memory.history(X) == [2]
    memory.store(0, X, 3)
    assert memory.history(X) == [2, 3]


def test_a_wide_load_undoes_narrow_stores_newest_first(memory):
    memory.store(0, X, 0x1111, size=2)
    memory.store(0, X + 1, 0x22, size=1)
    memory.store(0, X + 4, 0x33, size=1)
    assert memory.history(X) == [0, 0x1111, 0x2211, 0x33_0000_2211]
    assert memory.history(X, size=1) == [0, 0x11]


def test_seeing_part_of_a_store_rules_out_what_the_rest_replaced(memory):
    memory.store(0, X, 0x1_0000_0001)
    memory.load(1, X, size=4)
    assert memory.load(1, X + 4, OLDEST, size=4) == 1


def test_a_wide_load_has_seen_every_store_that_it_covers(memory):
    memory.store(0, X, 1, size=4)
    memory.store(0, X + 4, 1, size=4)
    memory.load(1, X)
    assert memory.load(1, X, OLDEST, size=4) == 1


def test_a_very_long_load_closes_the_window(memory):
    publish(memory)
    memory.load(1, Y, size=300)
    assert memory.load(1, X, OLDEST) == 1


def test_a_full_history_is_dropped_and_counted(memory):
    for value in range(1, HISTORY_WORDS + 1):
        memory.store(0, X, value)
    assert memory.state.full_histories == 0 and memory.history(X)[0] == 0
    memory.store(0, X, 99)
    assert memory.state.full_histories == 1
    assert memory.history(X) == [HISTORY_WORDS, 99]


def test_an_address_binds_its_own_load_and_no_other(memory):
    memory.store(0, X, 1)
    memory.store(0, Y, 1)
    memory.load(1, Y)
    time = memory.read.time
    assert memory.load(1, X, OLDEST, after=time, look=True) == 1
    assert memory.load(1, X, OLDEST, look=True) == 0


def test_a_time_passes_through_a_held_store(memory):
    memory.store(0, X, 1)
    memory.store(1, Y, 5, hold=True, after=7)
    assert (memory.load(1, Y), memory.read.time) == (5, 7)
