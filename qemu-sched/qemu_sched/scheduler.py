"""One run under a debugger: move the breakpoints, suspend CPUs, and pass the turn."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from qemu_sched import introspection, turns
from qemu_sched.points import Point, Points, When
from qemu_sched.remote import Breakpoint, Register, Remote, Stop
from qemu_sched.runtime import Question, Runtime, Topic

MAX_SITE_HITS = 20_000
MAX_INSTRUCTION_HITS = 100

# The guest's clock stands during a stop, but runs while QEMU gets going again. After a
# breakpoint on an instruction, that includes translating all code anew.
_SITE_HIT_SECONDS = 0.001
_INSTRUCTION_HIT_SECONDS = 0.5
_POLL_SECONDS = 0.005
# After this long with no stop, some CPU may be waiting for a suspended one.
_PATIENCE_SECONDS = 0.1
# A run that stops at every handover of two spinning threads takes many times its guest time.
_MAX_SLOWDOWN = 30


@dataclass(frozen=True)
class Result:
    """`taken` and `overlooked` are as in Points. `gave_up` says that hits passed a limit."""

    is_over: bool
    taken: frozenset[int]
    overlooked: frozenset[int]
    gave_up: bool
    ignored_hits: int


class Scheduler:
    """Enforces ordered points in one run. The first thread of `order` that can run fills gaps."""

    def __init__(
        self, remote: Remote, runtime: Runtime, points: Sequence[Point], order: Sequence[int]
    ) -> None:
        self._remote, self._runtime, self._order = remote, runtime, order
        self._layout = runtime.layout
        self._points = Points(points, runtime.visits)
        self._armed: set[Breakpoint] = set()
        self._turn: int | None = None
        self._all_may_run = True
        # The instruction that each thread was called away from, and will come back to.
        self._called_from: dict[int, int] = {}
        self._site_hits = self._instruction_hits = self._ignored_hits = 0
        self._extra_seconds = 0.0

    def run(self, seconds: float) -> Result:
        """Start the run and see it through, unless the guest is silent for this long."""
        self._remote.insert(Breakpoint(self._layout.bell, on_read=True))
        self._runtime.start()
        self._resume()
        started = last_stop = time.monotonic()
        while not self._runtime.is_over():
            stop = self._remote.wait(_POLL_SECONDS)
            now, allowed = time.monotonic(), seconds + self._extra_seconds
            if not stop and not self._all_may_run and now - last_stop > _PATIENCE_SECONDS:
                stop, self._all_may_run = self._remote.interrupt(), True
            if now - last_stop > allowed or now - started > allowed * _MAX_SLOWDOWN:
                break
            if stop:
                self._serve(stop)
                self._resume()
                last_stop = time.monotonic()
        self._points.note_overlooked()
        return Result(
            self._runtime.is_over(),
            frozenset(self._points.taken),
            frozenset(self._points.overlooked),
            self._gave_up,
            self._ignored_hits,
        )

    @property
    def _gave_up(self) -> bool:
        return self._site_hits > MAX_SITE_HITS or self._instruction_hits > MAX_INSTRUCTION_HITS

    def _serve(self, stop: Stop) -> None:
        if stop.at_instruction:
            self._serve_instruction(stop.cpu)
        # Whatever the cause: of two stops at once, QEMU reports one.
        if question := self._runtime.question():
            self._runtime.answer(self._answer(question))

    def _serve_instruction(self, cpu: int) -> None:
        address, thread = self._remote.register(cpu, Register.RIP), self._turn
        if Breakpoint(address, on_read=False) not in self._armed:
            return
        self._instruction_hits += 1
        self._allow(_INSTRUCTION_HIT_SECONDS)
        if thread is None or not introspection.is_raced_code(
            self._remote, self._layout, cpu, self._runtime.task_of(thread)
        ):
            self._ignored_hits += 1
        elif self._called_from.pop(thread, None) != address:
            self._points.count_instruction(thread, address)
            if self._points.due(thread, When.INSTRUCTION, address, self._order) is not None:
                self._called_from[thread] = address
                introspection.call_trampoline(self._remote, self._layout, cpu)
                return
        self._remote.step(cpu)

    def _answer(self, question: Question) -> int | None:
        match question.topic:
            case Topic.BEFORE | Topic.AFTER:
                if Breakpoint(question.detail, on_read=True) not in self._armed:
                    return None
                self._site_hits += 1
                self._allow(_SITE_HIT_SECONDS)
                when = When.BEFORE if question.topic == Topic.BEFORE else When.AFTER
                return turns.at_point(self._points, question, when, question.detail)
            case Topic.INSTRUCTION if question.thread in self._called_from:
                address = self._called_from[question.thread]
                return turns.at_point(self._points, question, When.INSTRUCTION, address)
            case Topic.FINISHED | Topic.SLEPT | Topic.SPUN:
                return turns.successor(self._points, question, self._order, self._layout.end_site)
            case Topic.HANDOVER:
                self._turn = question.detail if question.detail >= 0 else None
                self._all_may_run = self._turn is None
                self._runtime.give_turn(self._turn)
            case Topic.WAITING:
                self._all_may_run = True
        return None

    def _allow(self, seconds: float) -> None:
        self._extra_seconds += seconds
        self._runtime.allow_more_time(seconds)

    def _resume(self) -> None:
        wanted = set() if self._gave_up else self._points.window(self._turn)
        for breakpoint in self._armed - wanted:
            self._remote.remove(breakpoint)
        for breakpoint in wanted - self._armed:
            self._remote.insert(breakpoint)
        self._armed = wanted

        waiting = set() if self._all_may_run else self._runtime.parked() - {self._turn}
        suspended = {self._runtime.cpu_of(thread) for thread in waiting}
        self._remote.resume(cpu for cpu in range(self._runtime.cpus) if cpu not in suspended)
