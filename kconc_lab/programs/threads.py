"""Which thread makes which of a program's calls."""

from collections.abc import Sequence

from kconc_lab.programs.calls import Call, racers

# They fail in a process that has threads.
_NEEDING_THE_PROCESS = ("unshare", "setns")


def needs_own_process(calls: Sequence[Call]) -> bool:
    return any(call.syscall.base in _NEEDING_THE_PROCESS for call in calls)


def thread_starts(calls: Sequence[Call]) -> list[int]:
    """Give each thread's first call, and then the first after the race.

    With no racing pair, thread0 makes every call that it can, and thread1 none.
    """
    if race := racers(calls):
        return [*race, race.stop]
    earlier = (n + 1 for n, call in enumerate(calls) if needs_own_process([call]))
    return [max(earlier, default=0), len(calls), len(calls)]
