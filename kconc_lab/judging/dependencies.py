"""Which loads each event depends on, from the sources that the machine recorded."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from kconc_lab.trace.event import Event

Loads = frozenset[Event]
_NONE: Loads = frozenset()


class Dependencies(NamedTuple):
    """The loads that gave an event's address, gave the value that it stores, or led to it."""

    address: Loads
    data: Loads
    control: Loads


def dependencies(own: Iterable[Event], loads: Container[Event]) -> dict[Event, Dependencies]:
    """Follow one thread's events, and say which of these `loads` each depends on.

    A dependency passes through other loads, and through a store that its thread reads back.
    """
    values: dict[int, Loads] = {}
    stored: dict[int, Loads] = {}
    found, control = {}, _NONE
    for event in own:
        address, data, branch = (
            values.get(row, _NONE)
            for row in (event.address_source, event.data_source, event.control_source)
        )
        if not branch <= control:
            control |= branch
        if event in loads:
            values[event.index] = frozenset([event])
        elif event.reads or event.kind == "lock":
            values[event.index] = address | stored.get(event.store, _NONE)
        if event.writes:
            is_computed = event.reads and not event.exchange
            stored[event.index] = address | data | (values[event.index] if is_computed else _NONE)
        # A compiler may take a plain store out of its branch, or work out its value.
        is_plain = event.writes and event.order == "plain"
        found[event] = Dependencies(address, *((_NONE, _NONE) if is_plain else (data, control)))
    return found
