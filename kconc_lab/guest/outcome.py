"""From what the guest left in the window to a Run, or to the error that explains its lack."""

import errno
import os
import signal
from dataclasses import replace
from typing import Any

from kconc_lab.core.columns import Columns
from kconc_lab.core.errors import ScenarioError
from kconc_lab.core.report import Report
from kconc_lab.core.run import Run
from kconc_lab.core.schedule import Directive, Point, Schedule, Switch
from kconc_lab.core.site import Frame
from kconc_lab.guest.home import Home
from kconc_lab.guest.image import returns_in
from kconc_lab.guest.prepared import Prepared
from kconc_lab.native._trace import lib
from kconc_lab.native.enums import enum_names
from kconc_lab.native.events import decode

_PHASES = enum_names("kconc_phase")


class Outcome:
    """Reads the window after a reply."""

    def __init__(self, home: Home, window: Any, prepared: Prepared) -> None:
        self._home, self._window, self._prepared = home, window, prepared
        self._reply = window.reply

    def columns(self) -> Columns:
        count = min(self._reply.event_count, lib.KCONC_MAX_EVENTS)
        return decode(self._window.events, count, self._prepared.threads)

    def chosen(self) -> tuple[Switch, ...]:
        """List the switches that a policy made."""
        first = min(self._window.request.directive_count, lib.KCONC_MAX_DIRECTIVES)
        last = min(first + self._reply.chosen_count, lib.KCONC_MAX_DIRECTIVES)
        return tuple(
            Switch(
                Point(d.thread, d.site, d.occurrence),
                d.argument,
                d.action == lib.KCONC_SWITCH_AFTER,
            )
            for d in self._window.directives[first:last]
        )

    def so_far(
        self, schedule: Schedule, report: Report | None = None, missed: tuple[Directive, ...] = ()
    ) -> Run:
        """Describe the run as it stands."""
        prepared, program = self._prepared, self._prepared.program
        remarks = program.remarks if program else ()
        return Run(
            scenario=prepared.scenario,
            schedule=schedule,
            threads=prepared.threads,
            columns=self.columns(),
            site=prepared.site,
            report=report,
            missed=missed,
            warnings=remarks + self._limits_reached(report) + self._untraced_sharing(),
            source_lines=prepared.source_lines,
            machine=f"Linux {prepared.kernel.release} on x86-64, build {prepared.kernel.hash}",
            calls=returns_in(self._window, len(program.calls)) if program else (),
        )

    def judged(self, run: Run, console: str, seconds: float) -> Run:
        """Return a run that is over, with a report if it hung. Raise if it was broken off."""
        if self._reply.is_void:
            return replace(run, report=None)
        if self._reply.status == lib.KCONC_TIMED_OUT:
            return self._judge_timeout(run, console, seconds)
        if not run.report and self._reply.status != lib.KCONC_DONE:
            raise self.broken_off()
        return run

    def silence(self, seconds: float) -> Exception:
        """Explain that no reply came in this time."""
        phase = _PHASES.get(self._reply.phase, "idle")
        where = "" if phase in ("idle", "race") else f" in {phase}()"
        return self._home.failure(
            f"the guest hung{where} while running {self._prepared.scenario.name}: no answer in "
            f"{seconds:g} s. The next run starts from the snapshot."
        )

    def _limits_reached(self, report: Report | None) -> tuple[str, ...]:
        reply = self._reply
        limits = {
            f"the trace was full, and lacks its last {reply.lost_events} events": reply.lost_events,
            f"a store buffer was full, so {reply.full_buffers} stores were not held": (
                reply.full_buffers
            ),
            "the store history was full, so old values were dropped": reply.full_histories,
            "a run was void: code outside the race wrote to a word with a held atomic update": (
                reply.is_void
            ),
            "the policy stopped, with no room for more switches": reply.unmade_choices,
            "the report came outside the race, and may stem from an earlier run": (
                report and reply.phase in (lib.KCONC_IDLE, lib.KCONC_SETUP)
            ),
        }
        return tuple(warning for warning, reached in limits.items() if reached)

    def _untraced_sharing(self) -> tuple[str, ...]:
        sites = self._window.untraced[0 : min(self._window.untraced_count, lib.KCONC_MAX_UNTRACED)]
        return tuple(
            f"the threads share memory in {file}, which is not instrumented; "
            f"`kconc build --instrument {file}` adds it"
            for file in self._prepared.places.traceable_files(sites)
        )

    def _judge_timeout(self, run: Run, console: str, seconds: float) -> Run:
        """A thread that never finishes is a bug, unless it needs no race to get stuck."""
        if run.report and not run.report.text.startswith("kconc: "):
            return run
        stuck = [n for n in range(run.threads) if self._reply.detail >> n & 1]
        stuck = stuck or list(range(run.threads))
        if run.schedule.is_serial:
            places = "".join(
                f"\n  thread{n}, last seen in {_last_frames(run, n)[-1]}" for n in stuck
            )
            message = (
                f"{run.scenario.name} did not finish in {seconds:g} s with threads in the order "
                f"{run.schedule.full_order(run.threads)}. Make every thread return in every order, "
                f"or allow more time with --timeout. Unfinished:{places}"
            )
            raise ScenarioError(str(self._home.failure(message)))
        spinning = [n for n in stuck if f"kconc: thread{n} is still running" in console]
        if run.report and not spinning:
            return run
        if self._prepared.program:
            # Its arguments may ask for any amount of work, and the race may decide how much.
            raise ScenarioError(
                f"{run.scenario.name} was still running after {seconds:g} s. It may only be slow: "
                "allow more time with --timeout."
            )
        thread = (spinning or stuck)[0]
        lockup = Report(f"soft lockup in thread{thread}", _last_frames(run, thread), console)
        return replace(run, report=lockup)

    def broken_off(self) -> Exception:
        """Explain a reply that is neither a run's end nor a report."""
        reply, name = self._reply, self._prepared.scenario.name
        if reply.status == lib.KCONC_EXITED:
            phase = _PHASES.get(reply.phase)
            where = "the race" if phase == "race" else f"{phase}()"
            return ScenarioError(
                f"{name} {_ending(reply.detail)} during {where}. Its functions must return."
            )
        cause = errno.errorcode.get(reply.detail, "a panic with no report")
        return self._home.failure(f"the guest could not run {name}: {cause}.")


def _ending(detail: int) -> str:
    wait_status = detail & 0xFFFF
    if os.WIFSIGNALED(wait_status):
        return f"was killed ({signal.strsignal(os.WTERMSIG(wait_status))})"
    return f"exited with status {os.WEXITSTATUS(wait_status)}"


def _last_frames(run: Run, thread: int) -> tuple[Frame, ...]:
    events = run.columns
    sites = events["site"][(events["thread"] == thread) & (events["occurrence"] > 0)]
    frames = run.site(int(sites[-1])).frames if len(sites) else ()
    return frames or (Frame(f"thread{thread}"),)
