"""The turns that a real grace period needs, beyond those of a plan. See REST() in harness.c."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from kconc_lab.litmus.live.statements import is_srcu
from kconc_lab.litmus.live.steps import LOOK, START, WAKE, Plan, Step
from kconc_lab.litmus.program import Fence, FenceKind, Instruction, Load, Store, Test

_DEPTH_CHANGES = {FenceKind.RCU_LOCK: 1, FenceKind.RCU_UNLOCK: -1}
_RCU = None


def has_grace_period(test: Test) -> bool:
    """Say whether a thread may wait for one."""
    return any(is_grace_period(step) for thread in test.threads for step in thread.code)


def with_grace_turns(test: Test, steps: Plan) -> Plan:
    """Add turns in which readers pass a quiescent state, and updaters wake as soon as they can."""
    if not has_grace_period(test):
        return steps
    # RCU would wait for a thread that has not started.
    starts = (Step(thread, START) for thread in dict.fromkeys(step.thread for step in steps))
    return (*starts, *_turns(test, _with_late_unlocks(test, steps)))


def _with_late_unlocks(test: Test, plan: Plan) -> Plan:
    """Keep a reader in its section while it holds stores, since a quiescent state drains them."""
    steps = list(plan)
    for unlock in reversed(plan):
        if unlock.executes and _depth_change(test.threads[unlock.thread].code[unlock.index]) < 0:
            at = steps.index(unlock)
            later = (n for n in range(at + 1, len(steps)) if steps[n].thread == unlock.thread)
            commits = list(takewhile(lambda n: steps[n].commit, later))
            steps.insert(max(commits, default=at), steps.pop(at))
    return tuple(steps)


def _turns(test: Test, steps: Plan) -> Iterator[Step]:
    depths: Counter[tuple[int, object]] = Counter()
    have_read: set[int] = set()
    awaited: dict[int, set[tuple[int, object]]] = {}
    for at, step in enumerate(steps):
        yield step
        if step.commit:
            continue
        action = test.threads[step.thread].code[step.index]
        awaited.pop(step.thread, None)
        domain = getattr(action, "address", _RCU)
        depths[step.thread, domain] += (change := _depth_change(action))
        if change and domain is _RCU:
            have_read.add(step.thread)
        inside = {section for section, depth in depths.items() if depth > 0}
        if is_grace_period(action):
            awaited[step.thread] = {section for section in inside if section[1] == domain}
            later = dict.fromkeys(later.thread for later in steps[at:])
            awake = [thread for thread in later if thread not in awaited]
            owing = [n for n in awake if n in have_read and (n, _RCU) not in inside]
            have_read -= {step.thread, *(owing if domain is _RCU else ())}
            # The updater's sleep passes the turn on, so some thread must be there to pass it back.
            yield from (Step(thread, LOOK) for thread in owing or awake[:1])
        for updater, sections in list(awaited.items()):
            sections &= inside
            if not sections:
                del awaited[updater]
                yield Step(updater, WAKE)


def is_grace_period(step: Instruction) -> bool:
    return isinstance(step, Fence) and step.kind in (FenceKind.SYNC_RCU, FenceKind.SYNC_SRCU)


def _depth_change(step: Instruction) -> int:
    if is_srcu(step):
        return isinstance(step, Load) - isinstance(step, Store)
    return _DEPTH_CHANGES.get(step.kind, 0) if isinstance(step, Fence) else 0
