"""Why the emulator cannot show an outcome that LKMM allows.

The emulator gives each store one time of commit, and each load one time at which its value was
the newest. A witness is beyond it if what the emulator keeps in order then forms a cycle. The
edges of that cycle that LKMM does not keep are the reason.
"""

from collections.abc import Iterator

from kconc_lab.litmus.embedded.actions import Action
from kconc_lab.litmus.embedded.engine import Engine
from kconc_lab.litmus.exact import lowering as tags
from kconc_lab.litmus.exact.executions import Edge, Event, Execution, executions
from kconc_lab.litmus.exact.search import Progress, exact_model
from kconc_lab.litmus.goals import asking_for
from kconc_lab.litmus.outcomes import Outcomes
from kconc_lab.litmus.program import Place, Test
from kconc_lab.litmus.reasons.basics import Basics
from kconc_lab.litmus.reasons.lkmm import Lkmm
from kconc_lab.litmus.reasons.relations import Path, Relation
from kconc_lab.native._embedded import lib

STATES_EXPLAINED = 3

_NEVER_DELAYS_LOADS = "the emulator never moves a load after a later store"
_SENTENCES = {
    "load-store": _NEVER_DELAYS_LOADS,
    "drain": "in the emulator {via} commits every earlier store at once",
    "drain-close": "in the emulator the store has committed when {via} closes the version window",
    "close": "in the emulator {via} closes the version window for every later load",
    "dependency": "the emulator lets no later load be older than one that may give an address",
    "claim": "in the emulator no other store can commit ahead of one that {via} has read",
}
_ONE_HISTORY = (
    "it takes threads that disagree on the order of the stores to {locations}, and the emulator "
    "has one store history for all threads"
)
_NO_CYCLE = "its rules order more than LKMM's do here, though no one rule could be singled out"


def describe_gaps(shown: Outcomes, allowed: Outcomes, progress: Progress | None) -> Iterator[str]:
    """Name the states that only LKMM has, with reasons. Those that the test asks for come first."""
    reached = set(shown.states)
    missed = [state for state in allowed.states if state not in reached]
    wanted = shown.test.condition.quantifier != "forall"
    missed.sort(key=lambda state: (state in allowed.matching) != wanted)
    for state in missed[:STATES_EXPLAINED]:
        yield (
            f"LKMM also allows {state.removesuffix(';') or 'the threads to finish'}, which the "
            f"emulator cannot show: {_why(shown.test, state, progress)}."
        )
    if more := missed[STATES_EXPLAINED:]:
        states = "state" if len(more) == 1 else "states"
        yield f"LKMM allows {len(more)} more such {states}: the model lkmm lists them all."
    for crash in allowed.crashes:
        if crash not in shown.crashes:
            yield f"LKMM also allows a crash that the emulator cannot show: {crash}."


def _why(test: Test, state: str, progress: Progress | None) -> str:
    values = [cell.partition("=")[2] for cell in state.replace(";", " ").split()]
    if any(value[0].isalpha() and value not in test.memory for value in values):
        return f"a value is copied round a cycle, out of thin air, and {_NEVER_DELAYS_LOADS}"
    goal = asking_for(test, state).condition.proposition
    witness = next(executions(test, exact_model("lkmm"), goal, progress))
    return explain_witness(test, witness) or _NO_CYCLE


def explain_witness(test: Test, witness: Execution) -> str | None:
    """Say what keeps the emulator from one execution, if a cycle shows that anything does."""
    x = Basics(witness)
    lkmm = Lkmm(x)
    # Only a strong fence makes a store visible before a later load.
    kept = lkmm.preserved_program_order().where(lambda a, b: (a.kind, b.kind) != ("W", "R"))
    kept = (kept | lkmm.strong_fence.internal()).between(x.accesses, x.accesses)
    order = kept | x.rf.external() | x.co | x.fr | x.rmw
    if cycle := _find_cycle(x, order):
        locations = sorted({edge.source.location for edge in cycle if edge.source.location})
        return _ONE_HISTORY.format(locations=" and ".join(", ".join(locations).rsplit(", ", 1)))
    ordered = {(source, target) for source, target, _ in order}
    for extra in _extra_orders(test, x):
        order |= extra.where(lambda source, target: (source, target) not in ordered)
        if cycle := _find_cycle(x, order):
            edge = max(
                (edge for edge in cycle if edge.kind in _SENTENCES),
                key=lambda edge: list(_SENTENCES).index(edge.kind),
            )
            return (
                f"it takes a reordering, such as P{edge.source.thread}'s {_name(edge.target)} "
                f"before {_name(edge.source)}, and "
                + _SENTENCES[edge.kind].format(via=_name(edge.via))
            )
    return None


def _name(event: Event | None) -> str:
    return f"{event.place.text} (line {event.place.line})" if event else ""


def _extra_orders(test: Test, x: Basics) -> Iterator[Relation]:
    """Yield what the emulator keeps in order within a thread, in the order of _SENTENCES."""
    yield x.ordered("load-store", x.reads, x.writes)
    barriers: dict[tuple[int, Place], int] = {}
    dependencies: set[tuple[int, Place]] = set()
    for number, thread in enumerate(Engine(test, "oemu").threads):
        for position, action in enumerate(thread.code):
            if isinstance(action, Action) and not action.reads and not action.writes:
                barriers[number, action.place] = thread.rules[position].order
            elif isinstance(action, Action) and action.order == "mb":
                barriers[number, action.place] = lib.KCONC_MB
            if position in thread.dependencies:
                dependencies.add((number, action.place))
    fences = {
        event: barriers.get((event.thread, event.place), lib.KCONC_RELAXED)
        for event in x.events
        if event.kind == "F"
    }
    drains = {*x.tagged(tags.RELEASE), *(f for f in fences if lib.kconc_order_drains(fences[f]))}
    closes = {*x.tagged(tags.ACQUIRE), *(f for f in fences if lib.kconc_order_closes(fences[f]))}
    yield x.fenced("drain", x.writes, drains, x.writes)
    # An update that releases commits the earlier stores before it reads.
    drains |= {read for read, write in x.atomic_pairs if write in drains}
    yield Relation.of(
        Edge(write, "drain-close", read, close)
        for write, drain, _ in x.ordered("po", x.writes, drains)
        for close in (drain, *x.later[drain])
        if close in closes
        for read in x.later[close]
        if read in x.reads
    )
    yield x.fenced("close", x.reads, closes, x.reads)
    carriers = [read for read in x.reads if (read.thread, read.place) in dependencies]
    yield x.ordered("dependency", carriers, x.reads)
    yield Relation(
        (rival, later, (Edge(own, "claim", later, read),))
        for own, read, _ in x.rf.internal().between(x.writes, dict(x.atomic_pairs))
        for rival, _, _ in x.co.external().between(x.writes, [own])
        for later in x.later[read]
        if later in x.writes or any(later in x.later[c] for c in closes & {read, *x.later[read]})
    )


def _find_cycle(x: Basics, order: Relation) -> Path | None:
    """A section that begins before a grace period does must end before it ends."""
    pairs = [
        (lock, unlock, wait)
        for unlock, lock, _ in x.sections()
        for wait in x.grace_periods
        if wait.location == lock.location
    ]
    closed = order.plus()
    while not (cycle := closed.shortest_loop()):
        forced = []
        for lock, unlock, wait in list(pairs):
            for _, _, path in closed.between(x.later[lock], _before(x, wait)):
                pairs.remove((lock, unlock, wait))
                forced += [(a, b, path) for a in _before(x, unlock) for b in x.later[wait]]
                break
        if not forced:
            return None
        closed = (closed | Relation(forced)).plus()
    return cycle


def _before(x: Basics, event: Event) -> list[Event]:
    return [earlier for earlier in x.accesses if event in x.later[earlier]]
