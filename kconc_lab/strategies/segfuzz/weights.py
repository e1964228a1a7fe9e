"""How likely each edge is to be part of a bug. This orders the search, and prunes nothing."""

import random

import numpy as np

from kconc_lab.core.run import Run
from kconc_lab.native.structs import Array
from kconc_lab.trace.graph import LOCK, NO_VERTEX, READS, WRITES, Graph
from kconc_lab.trace.pointers import is_pointer

_BASE = 50
_UNLOCKED = 24
_PLAIN = 6
_CHANGES_A_LOAD = 20
_POINTER = 8
_COUNTER = -30
_EACH_DOUBLING = -4
_EACH_REPEAT = -4
_JITTER = 6

_WORD = 8


def weigh_edges(graph: Graph, run: Run, generator: random.Random) -> Array:
    """Favour a store that changes what a load reads, with no lock round both.

    A pointer is likelier to end in a report than a number, and a location with few edges is
    likelier to be a mistake than a busy one, or one that all threads update atomically.
    """
    vertices, edges = graph.vertices, graph.edges
    first, second = edges["first"], edges["second"]
    rows, roles = vertices["event"], vertices["role"]
    new, old = (run.columns[column][rows] for column in ("value", "other"))
    is_lock, loads = roles & LOCK != 0, roles == READS
    changes = (roles & WRITES != 0) & ~is_lock & ((new != old) | (vertices["size"] > _WORD))
    pointers = changes & (is_pointer(new) | is_pointer(old))
    plain = run.columns.where("order", "plain")[rows] & ~is_lock
    held = _locks_held(graph)
    repeats = np.minimum(vertices["repeat"], 3).astype(np.int32)
    addresses = np.maximum(vertices["address"][first], vertices["address"][second])
    _, location, crowds = np.unique(addresses, return_inverse=True, return_counts=True)
    atomic = (roles == READS | WRITES) & ~plain
    counters = np.isin(addresses, addresses[atomic[first] & atomic[second]])
    weights: Array = (
        _BASE
        + _UNLOCKED * (held[first] & held[second] == 0)
        + _PLAIN * (plain[first] | plain[second])
        + _CHANGES_A_LOAD * (loads[first] & changes[second] | loads[second] & changes[first])
        + _POINTER * (pointers[first] | pointers[second])
        + _COUNTER * counters
        + (_EACH_DOUBLING * np.log2(crowds[location])).astype(np.int32)
        + _EACH_REPEAT * (repeats[first] + repeats[second])
    )
    return weights + np.array([generator.randrange(_JITTER) for _ in edges], np.int32)


def _locks_held(graph: Graph) -> Array:
    """Give each vertex a mask of the locks that its thread holds. Past 64, locks share bits."""
    vertices = graph.vertices
    held = np.zeros(len(vertices), np.uint64)
    bits: dict[int, int] = {}
    for index in np.flatnonzero(vertices["role"] & LOCK).tolist():
        lock = vertices[index]
        bit = bits.setdefault(int(lock["address"]), 1 << len(bits) % 64)
        inside = slice(index, None if lock["partner"] == NO_VERTEX else int(lock["partner"]))
        held[inside][vertices["thread"][inside] == lock["thread"]] |= np.uint64(bit)
    return held
