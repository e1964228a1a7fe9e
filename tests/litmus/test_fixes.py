from itertools import combinations

import pytest
from litmus.build import litmus
from litmus.generate import generate

from kconc_lab.core.errors import InputError
from kconc_lab.core.schedule import FENCES
from kconc_lab.litmus import cheapest_barriers, check, load, parse
from kconc_lab.litmus.fixes.barriers import possible_barriers, with_barriers


def kinds(fix):
    return " ".join(barrier.kind for barrier in fix.barriers)


def price(barriers):
    classes = (("smp_mb",), ("release", "acquire"), ("smp_wmb", "smp_rmb"))
    return [sum(barrier.kind in words for barrier in barriers) for words in classes]


@pytest.mark.parametrize(
    ("name", "fixes"),
    [
        ("MP", ["smp_wmb smp_rmb", "release smp_rmb", "smp_wmb acquire", "release acquire"]),
        ("MP+wmb", ["smp_rmb", "acquire"]),
        ("SB", ["smp_mb smp_mb"]),
        ("IRIW+rmbs", ["smp_mb smp_mb"]),
        ("WRC+data+rmb", ["release", "smp_mb"]),
    ],
)
def test_the_known_fixes_come_cheapest_first(name, fixes):
    found = cheapest_barriers(load(name)).fixes
    assert sorted(map(kinds, found)) == sorted(fixes)
    assert [price(fix.barriers) for fix in found] == sorted(price(fix.barriers) for fix in found)


@pytest.mark.parametrize("name", ["MP", "SB", "R", "S", "2+2W", "LB", "MP+wmb+ctrl", "WRC"])
def test_a_fix_works_when_typed_into_the_source(name):
    test = load(name)
    fixes = cheapest_barriers(test).fixes
    assert fixes
    for fix in fixes:
        lines = test.source.splitlines()
        for barrier in fix.barriers:
            line = lines[barrier.place.line - 1]
            if barrier.kind == "release":
                line = line.replace("WRITE_ONCE(*", "smp_store_release(")
            elif barrier.kind == "acquire":
                line = line.replace("READ_ONCE(*", "smp_load_acquire(")
            else:
                line = f"{barrier.kind}(); {line}"
            lines[barrier.place.line - 1] = line
        assert check(parse("\n".join(lines))).observation == "Never"


def test_no_set_found_by_brute_force_is_cheaper():
    compared = 0
    for seed in range(60):
        test = parse(generate(seed, ("barriers", "dependencies")))
        weak = sorted(set(check(test).states) - set(check(test, model="sc").states))
        if not weak or len(test.threads) > 2:
            continue
        best = cheapest_barriers(test, weak[0], limit=1).fixes[0].barriers
        assert weak[0] not in check(with_barriers(test, best)).states
        options = list(possible_barriers(test))
        for choice in (*combinations(options, 1), *combinations(options, 2)):
            if price(choice) < price(best):
                assert weak[0] in check(with_barriers(test, choice)).states, test
        compared += 1
    assert compared >= 10


def test_a_fence_lands_inside_the_arm_that_needs_it():
    reader = "r1 = 5; R r0 y; if (!r0) { R r2 z; } else { R r1 x; }"
    test = litmus("W x 1; smp_wmb(); W y 1;", reader, exists="1:r0=1, 1:r1=0")
    fixes = [fix.barriers for fix in cheapest_barriers(test).fixes]
    places = {barrier.place.text for (barrier,) in fixes if barrier.kind in FENCES}
    assert places == {"if (!r0)", "r1 = READ_ONCE(*x)"}


def test_a_race_that_remains_is_reported():
    test = litmus("*x = 1; W y 1;", "R r0 y; r1 = *x;", exists="1:r0=1, 1:r1=0")
    assert "data race" in cheapest_barriers(test).fixes[0].notes[0]
    assert cheapest_barriers(load("MP+race")).fixes[0].notes == ()


def test_a_test_too_large_to_fence_everywhere_is_still_fixed():
    test = litmus("W x 1; W y 1;", "R r0 y; R r1 x;", "barrier();" * 122, exists="1:r0=1, 1:r1=0")
    assert kinds(cheapest_barriers(test, limit=1).fixes[0]) == "smp_wmb smp_rmb"


def test_when_no_barrier_is_needed_or_none_helps():
    needless, hopeless = cheapest_barriers(load("SB+mbs")), cheapest_barriers(load("counter"))
    assert (needless.needed, needless.fixes, hopeless.needed, hopeless.fixes) == (
        False,
        (),
        True,
        (),
    )
    assert "already forbids" in str(needless)
    assert "plain interleaving" in str(hopeless)
    with pytest.raises(InputError, match="limit of 1 or more"):
        cheapest_barriers(load("SB"), limit=0)
