"""Drive the native search, in slices short enough for progress reports and Ctrl-C."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from kconc_lab.core.errors import InputError
from kconc_lab.litmus.crashes import Crash, crash_in, crashes_in, with_checked_pointers
from kconc_lab.litmus.errors import LitmusLimitError
from kconc_lab.litmus.exact.encoding import Encoding
from kconc_lab.litmus.expressions import Value
from kconc_lab.litmus.goals import asking_for
from kconc_lab.litmus.names import likely_slips
from kconc_lab.litmus.outcomes import BAD_ARITHMETIC, FinalState, Outcomes, collect
from kconc_lab.litmus.program import Test
from kconc_lab.native._litmus import ffi, lib

Progress = Callable[[float, int], None]
"""Told a rough fraction of the search that is done, and the number of states so far."""

EXACT_MODELS = {
    "lkmm": lib.MODEL_LKMM,
    "pso": lib.MODEL_PSO,
    "tso": lib.MODEL_TSO,
    "sc": lib.MODEL_SC,
}

_STEPS_PER_SLICE = 1000
_FLAGS = {
    name.removeprefix("FLAG_").lower().replace("_", "-"): 1 << getattr(lib, name)
    for name in dir(lib)
    if name.startswith("FLAG_")
}
_FAULTS = {
    lib.FAULT_ARITHMETIC: BAD_ARITHMETIC,
    lib.FAULT_THIN_AIR: "computes with a value that comes out of thin air",
}


def exact_model(name: str) -> int:
    """Look up the core's number for a model."""
    if name not in EXACT_MODELS:
        raise InputError(f"{name!r} is not an exact model: choose from {', '.join(EXACT_MODELS)}")
    return EXACT_MODELS[name]


class Search:
    """One search of one test. Leaving the `with` block frees it."""

    def __init__(self, encoding: Encoding, model: int, *, each_execution: bool) -> None:
        self.encoding = encoding
        self.handle = lib.litmus_search_new(encoding.program, model, each_execution)
        if self.handle == ffi.NULL:
            raise MemoryError

    def __enter__(self) -> "Search":
        return self

    def __exit__(self, *_: object) -> None:
        lib.litmus_search_free(self.handle)

    def advance(self, progress: Progress | None = None) -> bool:
        """Run to the next execution, and say whether there was one."""
        while (status := lib.litmus_search_run(self.handle, _STEPS_PER_SLICE)) == lib.SEARCH_PAUSED:
            if progress:
                result = lib.litmus_search_result(self.handle)
                progress(result.explored, result.states)
        if status == lib.SEARCH_NO_MEMORY:
            raise LitmusLimitError(
                f"{self.encoding.test.file}: the search ran out of memory: make the test smaller"
            )
        if status == lib.SEARCH_TOO_MANY_STATES:
            raise LitmusLimitError(
                f"{self.encoding.test.file}: the test has over {lib.LITMUS_MAX_STATES} final "
                "states: name fewer registers in its condition, or add a filter"
            )
        return bool(status == lib.SEARCH_FOUND)

    def decode(self, raw: Iterable[tuple[int, int]], thin_air: dict[int, str]) -> list[Value]:
        """Convert (kind, number) pairs. `thin_air` gathers the names S1, S2... of such values."""
        return [
            number
            if kind == lib.VALUE_INTEGER
            else self.encoding.locations[number]
            if kind == lib.VALUE_ADDRESS
            else thin_air.setdefault(number, f"S{len(thin_air) + 1}")
            for kind, number in raw
        ]


def outcomes(test: Test, model: str, progress: Progress | None = None) -> Outcomes:
    """List every final state that an exact model allows."""
    with Search(Encoding(test), exact_model(model), each_execution=False) as search:
        search.advance(progress)
        result = lib.litmus_search_result(search.handle)
        flags = [name for name, bit in _FLAGS.items() if result.flags & bit]
        miscomputes = result.fault_at[lib.FAULT_ARITHMETIC] != lib.LITMUS_NONE
        return collect(
            test,
            model,
            _states(search, result),
            flags,
            _notes(search, result),
            filtered=True,
            crashes=crashes_in(test, _crashed_states(test, model, progress)),
            undecided=miscomputes and bool(bad_arithmetic(asking_for(test, None), model, progress)),
        )


def is_reachable(test: Test, model: str, progress: Progress | None = None) -> bool:
    """Say whether an exact model allows a final state in which the test's proposition holds.

    An execution that goes wrong before it has made the proposition false counts as one.
    """
    if not test.condition.only_crashes:
        encoding = Encoding(test, test.condition.proposition)
        with Search(encoding, exact_model(model), each_execution=True) as search:
            if search.advance(progress) or _fault(search, lib.FAULT_ARITHMETIC):
                return True
    return crash_towards(test, model, progress) is not None


def crash_towards(
    test: Test, model: str, progress: Progress | None = None
) -> tuple[Crash, FinalState] | None:
    """Find a crash in which the proposition holds, or else may, and its checked test's state."""
    found = ((crash_in(test, final), final) for final in _crashed_states(test, model, progress))
    fitting = ((crash, final) for crash, final in found if crash and crash.holds is not False)
    return min(fitting, key=lambda pair: pair[0].holds is None, default=None)


def bad_arithmetic(test: Test, model: str, progress: Progress | None = None) -> str | None:
    """Say where an execution miscomputes before it has made the proposition false, if one does."""
    encoding = Encoding(test, test.condition.proposition)
    with Search(encoding, exact_model(model), each_execution=False) as search:
        search.advance(progress)
        return _fault(search, lib.FAULT_ARITHMETIC)


def _crashed_states(test: Test, model: str, progress: Progress | None) -> Iterator[FinalState]:
    if checked := with_checked_pointers(test):
        with Search(Encoding(checked), exact_model(model), each_execution=False) as search:
            search.advance(progress)
            yield from _states(search, lib.litmus_search_result(search.handle))


def caveats(test: Test, model: str, progress: Progress | None = None) -> tuple[str, ...]:
    """List what limits the worth of any verdict on a test: its flags, and the notes on it."""
    found = outcomes(test, model, progress)
    return (*map(_describe_flag, found.flags), *found.notes, *likely_slips(test))


def _describe_flag(flag: str) -> str:
    if flag == "data-race":
        return "The test has a data race, so LKMM promises nothing about its outcomes."
    return f"The test raises the flag {flag}, so the model may not describe the real code."


def _states(search: Search, result: Any) -> Iterator[FinalState]:
    shown = search.encoding.test.shown
    numbers, width = ffi.cast("int64_t *", result.state), 2 * len(shown)
    with_thin_air = set()
    for index in range(result.states):
        raw = cast("list[int]", ffi.unpack(numbers + index * width, width))
        thin_air: dict[int, str] = {}
        values = tuple(search.decode(zip(raw[::2], raw[1::2], strict=True), thin_air))
        # The core may know one thin-air value under several numbers.
        if values not in with_thin_air:
            yield dict(zip(shown, values, strict=True))
        if thin_air:
            with_thin_air.add(values)


def _notes(search: Search, result: Any) -> Iterator[str]:
    if result.thin_air:
        yield "A value such as S1 comes out of thin air: the model lets it be anything."
    for fault in filter(None, (_fault(search, kind) for kind in _FAULTS)):
        yield f"In some executions {fault}. They have no final state, and are left out."


def _fault(search: Search, kind: int) -> str | None:
    index = lib.litmus_search_result(search.handle).fault_at[kind]
    if index == lib.LITMUS_NONE:
        return None
    thread, instruction, _ = search.encoding.origins[index]
    return f"P{thread} {_FAULTS[kind]} (line {instruction.place.line}: {instruction.place.text})"
