import itertools
import random

import networkx as nx
import pytest
from segment_reference import event, hashes_of, run_of

from kconc_lab import InputError, Point, RunGraph
from kconc_lab.native._segments import lib
from kconc_lab.native._trace import lib as abi
from kconc_lab.trace.graph import PAIRS
from kconc_lab.trace.labels import label_of
from kconc_lab.trace.parts import Edge, Vertex
from kconc_lab.trace.run_graph import Segment


def random_run(seed):
    generator = random.Random(seed)
    threads = generator.randint(2, 4)
    events = []
    for _ in range(generator.randrange(16)):
        kind = generator.choice(["load", "store", "update", "lock", "barrier"])
        flags = {"update": abi.KCONC_EVENT_FAILED, "lock": abi.KCONC_EVENT_SHARED}.get(kind, 0)
        place = (
            (64, 0) if kind == "lock" else (generator.randrange(12), generator.choice([1, 4, 9]))
        )
        thread, site = generator.randrange(threads), generator.randint(1, 4)
        events.append(event(thread, kind, site, *place, flags * generator.randrange(2)))
    return run_of(events, threads)


def test_the_core_agrees_with_plain_networkx():
    total = 0
    for run in map(random_run, range(200)):
        segments = RunGraph(run).segments()
        assert sorted(segments.hashes.tolist()) == sorted(hashes_of(run))
        assert [segment.hash for segment in segments[:5]] == segments.hashes[:5].tolist()
        total += len(segments)
    assert total > 2000


# Threads 0 and 1 run the same code, which has a loop.
POINTS = [Point(thread, *at) for thread in (0, 1) for at in ((1, 1), (1, 2), (2, 1))]
POINTS += [Point(2, 1), Point(3, 1)]


def every_shape():
    """Each choice of points, in each order, with each set of conflicts that leaves none out."""
    for count in (2, 3, 4):
        for points in itertools.combinations(POINTS, count):
            pairs = [(points[low], points[high]) for low, high in PAIRS if high < count]
            program = sum((a.thread == b.thread) << n for n, (a, b) in enumerate(pairs))
            for conflicts in range(1 << len(pairs)):
                met = {end for n, pair in enumerate(pairs) if conflicts >> n & 1 for end in pair}
                if conflicts & program or len(met) < count:
                    continue
                orders = {}
                for order in itertools.permutations(points):
                    ahead = (order.index(a) < order.index(b) for a, b in pairs)
                    forward = sum(is_ahead << n for n, is_ahead in enumerate(ahead))
                    orders[forward & (program | conflicts)] = order
                for forward, order in orders.items():
                    vertices = {point: Vertex(row, point, None) for row, point in enumerate(order)}
                    joined = (pair for n, pair in enumerate(pairs) if conflicts >> n & 1)
                    edges = tuple(Edge(*sorted(map(vertices.get, pair))) for pair in joined)
                    segment = Segment(tuple(vertices.values()), edges, None)
                    yield segment, points, [count, program, conflicts, forward]


def test_no_two_shapes_share_an_encoding_or_a_hash():
    encodings, hashes = [], []
    for segment, points, shape in every_shape():
        encodings.append(segment.encoding)
        hashes.append(lib.segment_hash([label_of(point) for point in points], shape))
    assert len(set(encodings)) == len(set(hashes)) == len(hashes) > 10000


def test_each_order_of_the_same_code_in_two_threads_has_its_own_hash():
    hashes = set()
    orders = set(itertools.permutations([0, 0, 1, 1]))
    for order in orders:
        events = [event(t, "store", 1 + order[:n].count(t), 0) for n, t in enumerate(order)]
        hashes |= {s.hash for s in RunGraph(run_of(events)).segments() if len(s.vertices) == 4}
    assert len(hashes) == len(orders) == 6


def test_two_vertices_make_each_edge_a_segment():
    graph = RunGraph(random_run(5))
    assert len(graph.edges) > 2
    assert [segment.edges for segment in graph.segments(2)] == [(edge,) for edge in graph.edges]
    with pytest.raises(InputError, match="2, 3 or 4"):
        graph.segments(5)


def test_the_networkx_graph_has_both_kinds_of_edge():
    events = [event(0, "store", 1, 0), event(0, "load", 2, 32), event(0, "store", 3, 8)]
    drawn = RunGraph(run_of([*events, event(1, "load", 4, 0, 16)])).to_networkx()
    kinds = {(a.row, b.row): kind for a, b, kind in drawn.edges(data="kind")}
    assert kinds == {(0, 2): "program", (0, 3): "interleaving", (2, 3): "interleaving"}
    assert nx.is_directed_acyclic_graph(drawn)


def test_a_huge_graph_keeps_the_ends_of_its_loops_and_counts_the_rest():
    loops = [event(thread, "store", 1, 0) for thread in (0, 1) for _ in range(3000)]
    graph = RunGraph(run_of([*loops, event(0, "store", 2, 8), event(1, "load", 3, 8)]))
    assert graph.left_out["shared accesses"] == 6002 - lib.GRAPH_MAX_ACCESSES
    assert graph.left_out["pairs of edges"] > 10**6
    assert len(graph.edges) == lib.GRAPH_MAX_EDGES
    assert 0 < len(graph.segments()) <= lib.SEGMENT_MAX_PER_GRAPH
    assert {0, 2999, 3000, 5999, 6000, 6001} <= {vertex.row for vertex in graph.vertices}
    assert "left out" in repr(graph)
