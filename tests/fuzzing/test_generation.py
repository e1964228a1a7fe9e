import random

import pytest

from kconc_lab import Descriptions, Program, call_groups
from kconc_lab.fuzzing.generation import Generator
from kconc_lab.fuzzing.mutation import mutated
from kconc_lab.fuzzing.shrinking import with_plain_buffers, without_needless_calls
from kconc_lab.guest.image import image_of
from kconc_lab.programs.descriptions import built_in_files
from kconc_lab.programs.values import Use
from kconc_lab.programs.writing import text_of


def programs(groups, seed=0, count=12):
    generator = Generator(Descriptions().chosen(groups), random.Random(seed))
    made = [generator.program() for _ in range(count)]
    for _ in range(2 * count):
        made.append(mutated(generator.random.choice(made), generator, made))
    return made


@pytest.mark.parametrize("group", call_groups())
def test_each_resource_is_made_before_it_is_used_and_programs_survive_as_text(group):
    uses = 0
    for calls in programs([group]):
        made = {}
        for call in calls:
            for part in call.parts:
                if isinstance(part.value, Use):
                    assert made[part.value.variable].is_a(part.type)
                    uses += 1
            assert not made.keys() & call.makes.keys()
            made |= call.makes
        again = Program.parse(text_of(calls))
        assert not again.remarks
        assert image_of(again.calls, "a") == image_of(calls, "a")
    assert uses > 20


def test_every_described_call_can_be_made():
    generator = Generator(Descriptions().chosen(), random.Random())
    described = {d.name for file in built_in_files().values() for d in file if d.kind == "call"}
    assert {syscall.name for syscall in generator.syscalls} == described


def test_a_group_makes_no_call_whose_resource_it_lacks():
    names = {call.syscall.name for calls in programs(["pipe"]) for call in calls}
    assert "close" in names
    assert not {"listen", "keyctl$watch_key"} & names


def test_a_seed_repeats():
    texts = [list(map(text_of, programs(["keys"], seed, 3))) for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_shrinking_keeps_what_the_test_needs_and_mends_the_rest():
    text = """
        r0 = eventfd(0x0)
        getuid()
        r1 = dup(r0)
        r2 = eventfd(0x1)
        write(r1, &AUTO="0102", AUTO)
        dup2(r2, r1)
    """

    def works(calls):
        return all(needed in text_of(calls) for needed in ("eventfd(0x0)", "dup(r0)", "write(r1"))

    calls = with_plain_buffers(without_needless_calls(Program.parse(text).calls, [5], works), works)
    assert text_of(calls).splitlines() == [
        "r0 = eventfd(0x0)",
        "r1 = dup(r0)",
        'write(r1, &AUTO="0000", AUTO)',
        "dup2(0xffffffffffffffff, r1)",
    ]
