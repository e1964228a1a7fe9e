"""Why no schedule gives a set of edges."""

import itertools
from collections.abc import Sequence

import networkx as nx

from kconc_lab.core.errors import InputError
from kconc_lab.trace.parts import Edge, Vertex, as_networkx

Section = tuple[Vertex, Vertex]
"""A critical section's lock and unlock."""


class Forbidden(InputError):
    """A flip that cannot run.

    Either `cycle` holds vertices that would each come before the next, and the last before the
    first, or `locks` holds two acquisitions of one lock whose sections would overlap.
    """

    def __init__(self, cycle: tuple[Vertex, ...] = (), locks: tuple[Vertex, ...] = ()) -> None:
        super().__init__(cycle, locks)
        self.cycle, self.locks = cycle, locks

    def __str__(self) -> str:
        if self.locks:
            return (
                "a lock forbids that order. Both threads would be inside it at once:\n"
                + "".join(f"  {lock}\n" for lock in self.locks)
                + "Flip all the edges between the two sections, or none."
            )
        steps = itertools.pairwise((*self.cycle, self.cycle[0]))
        return (
            f"that order is a cycle:\n  {self.cycle[0]}\n"
            + "".join(
                f"  comes before {after}{', in program order' * (after.thread == before.thread)}\n"
                for before, after in steps
            )
            + "Flip another of the cycle's edges as well."
        )


def _order_of(edges: Sequence[Edge], more: Sequence[Vertex] = ()) -> "nx.DiGraph[Vertex]":
    ends = {end for edge in edges for end in (edge.first, edge.second)}
    return as_networkx(ends.union(more), edges, every_pair=True)


def find_cycle(edges: Sequence[Edge]) -> tuple[Vertex, ...]:
    """Return a shortest cycle among the edges and program order, if there is one."""
    order = _order_of(edges)
    cycles = (
        tuple(nx.shortest_path(order, edge.second, edge.first))
        for edge in edges
        if nx.has_path(order, edge.second, edge.first)
    )
    return min(cycles, key=len, default=())


def would_overlap(edges: Sequence[Edge], one: Section, other: Section) -> bool:
    """Whether the edges make each of two sections begin before the other ends."""
    order = _order_of(edges, (*one, *other))
    return bool(nx.has_path(order, one[0], other[1]) and nx.has_path(order, other[0], one[1]))
