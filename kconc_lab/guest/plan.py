"""A Schedule in the form that the runtime reads."""

from dataclasses import dataclass, replace

from kconc_lab.core.errors import InputError
from kconc_lab.core.policy import Parallel, Policy, Priorities, RandomSwitches
from kconc_lab.core.schedule import END, EVERY, Directive, Point, Schedule
from kconc_lab.guest.instructions import Instructions, is_instruction
from kconc_lab.guest.places import Places
from kconc_lab.native._trace import lib

_BARRIERS = {"smp_wmb": lib.KCONC_WMB, "smp_rmb": lib.KCONC_RMB, "smp_mb": lib.KCONC_MB}
_STRENGTHS = {"release": (lib.KCONC_RELEASE, "store"), "acquire": (lib.KCONC_ACQUIRE, "load")}
_MAX_FIELD = 0xFFFFFFFF


@dataclass(frozen=True)
class GuestDirective:
    """One struct kconc_directive, and the part of the schedule that it stands for."""

    action: int
    point: Point
    argument: int = 0
    origin: Directive | None = None


def policy_fields(policy: Policy | None) -> dict[str, object]:
    """Fill in a struct kconc_policy."""
    match policy:
        case RandomSwitches():
            return {"kind": lib.KCONC_RANDOM_SWITCHES, "seed": policy.seed & _MAX_FIELD}
        case Priorities():
            return {"kind": lib.KCONC_PRIORITIES, "drops": policy.drops}
        case Parallel():
            delays = {"odds": _fixed_point(policy.odds), "longest": policy.longest}
            return {"kind": lib.KCONC_PARALLEL, "seed": policy.seed & _MAX_FIELD, **delays}
    return {"kind": lib.KCONC_NO_POLICY}


def _fixed_point(odds: float) -> int:
    return round(odds * int(lib.KCONC_CERTAIN))


class Planner:
    """Translates schedules for one scenario. Places are looked up once."""

    def __init__(self, places: Places, instructions: Instructions, threads: int) -> None:
        self._places, self._instructions, self._threads = places, instructions, threads
        self._barrier_directives: dict[
            tuple[tuple[str, ...], tuple[str, ...]], list[GuestDirective]
        ] = {}

    def directives(self, schedule: Schedule) -> list[GuestDirective]:
        """Check a schedule and translate it."""
        self._check(schedule)
        directives = [
            GuestDirective(lib.KCONC_HOLD, hold.point, 0, hold) for hold in schedule.holds
        ]
        for index, hold in enumerate(schedule.holds):
            if hold.until:
                directives.append(GuestDirective(lib.KCONC_COMMIT_BEFORE, hold.until, index))
        for switch in schedule.switches:
            action = lib.KCONC_SWITCH_AFTER if switch.after else lib.KCONC_SWITCH_BEFORE
            directives.append(GuestDirective(action, switch.point, switch.to, switch))
        for read in schedule.old_reads:
            directives.append(
                GuestDirective(lib.KCONC_READ_OLD, read.point, min(read.age, _MAX_FIELD), read)
            )
        if policy := schedule.policy:
            odds = dict(policy.odds) if isinstance(policy, RandomSwitches) else {}
            directives += [
                GuestDirective(
                    lib.KCONC_CHOOSE, Point(thread, site, EVERY), _fixed_point(odds.get(site, 0))
                )
                for site in policy.sites
                for thread in range(self._threads)
            ]

        barriers = (schedule.without, schedule.added)
        if barriers not in self._barrier_directives:
            self._barrier_directives[barriers] = self._disable(schedule.without) + [
                directive
                for n, barrier in enumerate(schedule.added)
                for directive in self._add(barrier, n)
            ]
        directives += self._barrier_directives[barriers]
        if len(directives) > lib.KCONC_MAX_DIRECTIVES:
            raise InputError(
                f"this schedule acts on {len(directives)} sites, and the limit is "
                f"{lib.KCONC_MAX_DIRECTIVES}. Use occurrence 0 to cover a whole loop."
            )
        return directives

    def _check(self, schedule: Schedule) -> None:
        points = list(schedule.points())
        targets = (switch.to for switch in schedule.switches)
        for thread in (*schedule.order, *targets, *(point.thread for point in points)):
            if thread not in range(self._threads):
                raise InputError(
                    f"the schedule names thread {thread}, but the scenario has threads "
                    f"0 to {self._threads - 1}."
                )
        afters = tuple(switch for switch in schedule.switches if switch.after)
        need_sites = set(replace(schedule, switches=afters).points())
        for point in points:
            if is_instruction(point.site):
                instruction = self._instructions.site(point.site)
                if point in need_sites:
                    raise InputError(f"a schedule can only switch before the {instruction}.")
            elif point.site != END:
                self._places.site(point.site)
            if not 0 <= point.occurrence <= _MAX_FIELD:
                raise InputError(f"{point} has no such occurrence. They count from 1.")
        if any(read.age < 1 for read in schedule.old_reads):
            raise InputError("an old read must have an age of at least 1.")

    def _disable(self, places: tuple[str, ...]) -> list[GuestDirective]:
        sites = (site for place in places for site in self._places.barriers(place))
        return [GuestDirective(lib.KCONC_DISABLE, Point(0, site.id)) for site in sites]

    def _add(self, barrier: str, number: int) -> list[GuestDirective]:
        word, _, place = barrier.partition("@")
        if not place or (word not in _BARRIERS and word not in _STRENGTHS):
            raise InputError(
                f"{barrier!r} is not a barrier to add. Write BARRIER@path.c:LINE, where "
                f"BARRIER is one of {', '.join([*_BARRIERS, *_STRENGTHS])}."
            )
        sites = self._places.accesses(place)
        if word in _BARRIERS:
            points = (Point(0, site.id, number) for site in sites)
            return [
                GuestDirective(lib.KCONC_ADD_BEFORE, point, _BARRIERS[word]) for point in points
            ]
        order, kind = _STRENGTHS[word]
        fitting = [site for site in sites if site.kind in (kind, "update")]
        if not fitting:
            raise InputError(f"{place} has no {kind} to make a {word}. Use a barrier instead.")
        return [GuestDirective(lib.KCONC_STRENGTHEN, Point(0, site.id), order) for site in fitting]
