"""The native machine for one test, and the automata that it asks for as it goes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kconc_lab.litmus.embedded.actions import Action, Code, actions_in, lower
from kconc_lab.litmus.embedded.lookahead import location_masks
from kconc_lab.litmus.embedded.places import with_changes
from kconc_lab.litmus.embedded.rules import check_model
from kconc_lab.litmus.embedded.threads import UNKNOWN, Context, Datum, Interpreter
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.outcomes import FinalState, final_state
from kconc_lab.litmus.program import Place, Test, require_test
from kconc_lab.native._embedded import ffi, lib

MAX_CONTEXTS = 200_000


class Engine:
    """`machine` is a struct machine. A node is an index into `contexts`, a value into `data`.

    An action's number, which is also the tag of its store, is an index into `actions`.
    """

    def __init__(
        self,
        test: Test,
        model: str,
        without: Iterable[str] = (),
        added: Iterable[str] = (),
        *,
        forgetful: bool = False,
    ) -> None:
        check_model(model)
        require_test(test)
        codes = with_changes(lower(test), test, without, added)
        check_limits(test, codes)
        self.test, self.locations = test, list(test.memory)
        self.threads: list[Interpreter] = []
        self.actions: list[tuple[int, Action]] = []
        masks = location_masks(test, codes)
        sections = self._srcu_sections = 0
        for number, code in enumerate(codes):
            first = (len(self.actions), sections)
            thread = Interpreter(test, number, code, model, masks, *first, forgetful)
            self.actions += [(number, action) for action in actions_in(code)]
            self.threads.append(thread)
            sections += len(thread.sections)
            self._srcu_sections |= thread.srcu_sections
        orders = {action.order for code in codes for action in actions_in(code)}
        self._has_grace_period = "grace_period" in orders
        self.contexts: list[Context] = []
        self.data: list[Datum] = []
        self._nodes: dict[Context, int] = {}
        self._names: dict[Datum, int] = {}
        self._sets: dict[int, int] = {}
        self._domains: dict[str | None, int] = {None: 0}
        machine = lib.machine_new(len(codes), len(self.locations), sections, len(self.actions))
        if machine == ffi.NULL:
            raise MemoryError
        self.machine = ffi.gc(machine, lib.machine_free)
        self.name(Datum(0))  # What an action that reads nothing is given.
        self.name(UNKNOWN)
        self._set(0)  # What a node has where it names none.
        self.start = [self._node(thread.start()) for thread in self.threads]
        self.reset()

    def reset(self) -> None:
        """Go back to the initial state."""
        values = [self.name(Datum(value)) for value in self.test.memory.values()]
        lib.machine_reset(self.machine, self.start, values)

    def context(self, thread: int) -> Context:
        """Say where a thread is now."""
        return self.contexts[int(self.machine.at[thread])]

    def action(self, node: int) -> Action | None:
        """Return what a thread does at a node, unless it has ended or is stuck."""
        context = self.contexts[node]
        return self.threads[context.thread].action(context)

    def place(self, context: Context) -> Place | None:
        """Find a context in the source, unless it is the end of its thread."""
        code = self.threads[context.thread].code
        return code[context.position].place if context.position < len(code) else None

    def describe_fault(self, context: Context) -> str:
        """Say what stopped a thread, and where."""
        place = self.place(context)
        where = f" (line {place.line}: {place.text})" if place else ""
        return f"P{context.thread} {context.fault}{where}"

    def memory(self) -> dict[str, Datum]:
        """Read what has committed to each location."""
        words = self.machine.words
        return {name: self.data[words[index]] for index, name in enumerate(self.locations)}

    def final_state(self) -> FinalState | None:
        """Read the observed cells, unless one of them is undefined."""
        memory = self.memory()
        if any(f"[{name}]" in self.test.observed for name in memory if not memory[name].defined):
            return None
        return self.cells(memory)

    def cells(self, memory: Mapping[str, Datum]) -> FinalState:
        """Read the observed cells as they stand."""
        registers = [
            {name: datum.value for name, datum in self.context(thread).registers}
            for thread in range(len(self.threads))
        ]
        return final_state(self.test, registers, {name: memory[name].value for name in memory})

    def supply_edge(self) -> None:
        """Work out the edge that the machine has just asked for."""
        node, read = self.machine.wanted_node, self.machine.wanted_value
        context = self.contexts[node]
        written, after = self.threads[context.thread].perform(context, self.data[read])
        edge = {
            "read": read,
            "written": 0 if written is None else self.name(written),
            "writes": written is not None,
            "next": lib.MACHINE_NONE if after is None else self._node(after),
        }
        _added(lib.machine_add_edge(self.machine, node, ffi.new("struct machine_edge *", edge)))

    def ask(self, question: Callable[..., int], *arguments: object) -> int:
        """Call a function of the machine, with all the edges that it turns out to need."""
        while (answer := question(self.machine, *arguments)) == lib.MACHINE_WANTS_EDGE:
            self.supply_edge()
        if answer == lib.MACHINE_NO_MEMORY:
            raise MemoryError
        return answer

    def moves(self, certified: bool) -> list[Any]:
        """Copy each struct machine_move that machine_list_moves() gives."""
        count = self.ask(lib.machine_list_moves, certified)
        return [ffi.new("struct machine_move *", self.machine.move[at]) for at in range(count)]

    def early_store(self, action: int, location: int, value: int) -> Any:
        """Make the struct machine_move for an early store, whether or not it is possible."""
        fields = {"tag": action, "location": location, "value": value}
        thread = self.actions[action][0]
        return ffi.new("struct machine_move *", fields | {"kind": lib.MOVE_EARLY, "thread": thread})

    def faults(self) -> list[Context]:
        """List the faults that runs of the explorer have met."""
        nodes = self.machine.node
        return [c for node, c in enumerate(self.contexts) if c.fault and nodes[node].reached]

    def members(self, reads: int) -> list[int]:
        """List the actions in one of a node's sets."""
        found: list[int] = []
        while (action := self.machine.member[reads + len(found)]) != lib.MACHINE_NONE:
            found.append(action)
        return found

    def name(self, datum: Datum) -> int:
        """Give the number by which the machine knows a value."""
        if datum not in self._names:
            self._names[datum] = len(self.data)
            self.data.append(datum)
        return self._names[datum]

    def _set(self, reads: int) -> int:
        if reads not in self._sets:
            members = [action for action in range(reads.bit_length()) if reads >> action & 1]
            self._sets[reads] = _added(lib.machine_add_set(self.machine, members, len(members)))
        return self._sets[reads]

    def _node(self, context: Context) -> int:
        if context not in self._nodes:
            _check(self.test, len(self.contexts) + 1, MAX_CONTEXTS, "states of single threads")
            node = ffi.new("struct machine_node *", self._describe(context))
            self._nodes[context] = _added(lib.machine_add_node(self.machine, node))
            self.contexts.append(context)
        return self._nodes[context]

    def _describe(self, context: Context) -> dict[str, Any]:
        thread, position = self.threads[context.thread], context.position
        action, ahead = thread.action(context), thread.ahead[position]
        if action is None:
            operation = lib.DO_FAULT if context.fault else lib.DO_END
            return {"operation": operation, "thread": context.thread}
        rule, after = thread.rules[position], thread.ahead[position + 1]
        address = None if action.address is None else thread.compute(context, action.address)
        location = None if address is None else str(address.value)
        has_domain = action.opens or action.closes or action.order == "grace_period"
        carried, data = context.control, 0
        for operand in filter(None, (action.value, action.guard)):
            data |= thread.compute(context, operand).reads
        for _, datum in context.registers:
            carried |= datum.reads | datum.nested
        acquires = rule.order == lib.KCONC_ACQUIRE and not action.may_fail
        passing = after.loads if action.no_return else after.unfenced
        return rule._asdict() | {
            "operation": action.operation,
            "thread": context.thread,
            "action": thread.numbers[position],
            "location": 0 if location is None else self.locations.index(location),
            "domain": self._domain(location) if has_domain else 0,
            "address": self._set(address.reads if address else 0),
            "data": self._set(data),
            "control": self._set(context.control),
            "no_return": action.no_return,
            "exchanges": action.exchanges,
            "in_lock": action.kind in ("lock", "unlock"),
            "decides": action.writes or action.register in after.carried,
            "acquires": acquires,
            # With no grace period, a section is nothing that another thread could notice.
            "opens": thread.sections.get(position, 0) if self._has_grace_period else 0,
            "closes": thread.closes(context),
            "carried": self._set(carried),
            "may_close": context.sections * ahead.rcu_unlock
            | self._srcu_sections * ahead.srcu_unlock,
            "stores_ahead": ahead.stores,
            "accesses_ahead": ahead.accesses,
            "update_ahead": ahead.update,
            "reads_ahead": ahead.reads,
            "loads_ahead": ahead.loads,
            "loads_passing": 0 if acquires else passing,
            "early_ahead": ahead.early,
            "section_ahead": ahead.section,
            "order_ahead": ahead.order,
            "mark_ahead": ahead.mark,
            "lock_ahead": ahead.lock,
        }

    def _domain(self, srcu_struct: str | None) -> int:
        domain = self._domains.setdefault(srcu_struct, len(self._domains))
        _check(self.test, domain, lib.MACHINE_DOMAINS - 1, "srcu_structs")
        return domain


def _added(index: int) -> int:
    if index == lib.MACHINE_NONE:
        raise MemoryError
    return index


def check_limits(test: Test, codes: list[Code]) -> None:
    """Refuse a test that is too large for the machine's arrays."""
    actions = [action for code in codes for action in actions_in(code)]
    _check(test, len(codes), lib.KCONC_MEMORY_THREADS, "threads")
    _check(test, len(test.memory), lib.MACHINE_LOCATIONS, "locations")
    _check(test, len(actions), lib.MACHINE_STEPS, "accesses and barriers")
    _check(test, sum(action.writes for action in actions), lib.KCONC_HISTORY_WORDS, "stores")
    sections = sum(action.opens for action in actions)
    _check(test, sections, lib.MACHINE_SECTIONS, "read-side critical sections")


def _check(test: Test, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise too_large(test, limit, what)


def too_large(test: Test, limit: int, what: str) -> LitmusLimitError:
    """Make the error for a test that is past one of the limits."""
    return LitmusLimitError(
        f"{test.file}: the embedded machine takes at most {limit:,} {what}: "
        "shrink the test, or use an exact model such as lkmm"
    )
