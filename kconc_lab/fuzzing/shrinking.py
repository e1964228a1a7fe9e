"""Making a program smaller while it still does what it was kept for."""

from collections.abc import Callable, Collection

from kconc_lab.programs.calls import Call, Calls, mended
from kconc_lab.programs.types import Buffer

Test = Callable[[Calls], bool]


def without_needless_calls(calls: Calls, kept: Collection[int], works: Test) -> Calls:
    """Drop calls other than the kept ones: in bulk first, since a test may cost a restore."""
    present = set(range(len(calls)))

    def try_without(gone: set[int]) -> bool:
        fewer = mended(calls[n] for n in sorted(present - gone))
        if is_enough := bool(gone and fewer) and works(fewer):
            present.difference_update(gone)
        return is_enough

    needed = _with_makers(calls, kept)
    if not try_without(present - needed):
        try_without(present - _with_sharers(calls, needed))
    for number in sorted(present - set(kept), reverse=True):
        try_without({number})
    return mended(calls[n] for n in sorted(present))


def with_plain_buffers(calls: Calls, works: Test) -> Calls:
    """Put zeros for the bytes that were drawn at random."""
    plain = tuple(map(_zeroed, calls))
    return plain if plain != calls and works(plain) else calls


def _with_makers(calls: Calls, kept: Collection[int]) -> set[int]:
    needed, wanted = set(kept), set[int]()
    for number in reversed(range(len(calls))):
        if number in needed or wanted & calls[number].makes.keys():
            needed.add(number)
            wanted |= calls[number].uses
    return needed


def _with_sharers(calls: Calls, needed: set[int]) -> set[int]:
    """Add the earlier calls that work on the same resources."""
    resources = {variable for number in needed for variable in calls[number].makes}
    sharers = {n for n in range(max(needed, default=0)) if calls[n].uses & resources}
    return _with_makers(calls, needed | sharers)


def _zeroed(call: Call) -> Call:
    for part in call.parts:
        is_blob = isinstance(part.type, Buffer) and part.type.flavour == "blob"
        if is_blob and isinstance(part.value, bytes):
            call = call.with_part(part.path, bytes(len(part.value)))
    return call
