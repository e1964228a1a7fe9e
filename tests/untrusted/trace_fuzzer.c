/* For libFuzzer: any bytes as a guest's trace, through the decoder and the analyses. */
#include <stdlib.h>
#include <string.h>

#include "abi/site.h"
#include "kconc_lab/native/segments/plan.h"
#include "kconc_lab/native/segments/segment.h"
#include "kconc_lab/native/trace/conflicts.h"
#include "kconc_lab/native/trace/decode.h"
#include "kconc_lab/native/trace/locksets.h"
#include "kconc_lab/native/trace/order.h"

static const uint8_t roles[KCONC_KIND_COUNT] = {
	[KCONC_LOAD] = ROLE_READS,
	[KCONC_STORE] = ROLE_WRITES,
	[KCONC_UPDATE] = ROLE_READS | ROLE_WRITES,
	[KCONC_LOCK] = ROLE_LOCK | ROLE_WRITES,
	[KCONC_UNLOCK] = ROLE_UNLOCK,
	[KCONC_FREE] = ROLE_WRITES,
	[KCONC_END] = ROLE_END,
};

static void flip_every_edge(const struct graph *graph)
{
	uint16_t *sequence = calloc(graph->vertex_count, sizeof(*sequence));
	struct plan plan = { 0 };

	if (plan_init(&plan, graph)) {
		for (size_t index = 0; index < graph->edge_count; index++) {
			plan_add(&plan, graph->edges[index].second, graph->edges[index].first);
			plan_commit(&plan);
		}
		plan_sort(&plan, true, sequence);
	}
	plan_deinit(&plan);
	free(sequence);
}

static int by_second(const void *left, const void *right)
{
	return ((const struct pair *)left)->second - ((const struct pair *)right)->second;
}

static void order_everything(const struct accesses *events, const int8_t *thread)
{
	int32_t *rows = calloc(events->count, sizeof(*rows));
	struct pairs edges = { 0 };

	for (size_t index = 0; index < events->count; index++)
		rows[index] = (int32_t)(events->count - 1 - index);
	if (order_by_memory(events, rows, events->count, &edges)) {
		if (edges.count)
			qsort(edges.items, edges.count, sizeof(*edges.items), by_second);
		order_sort(thread, events->count, edges.items, edges.count, rows);
	}
	pairs_deinit(&edges);
	free(rows);
}

/* Every event is a vertex here, so that the partners that the locksets give are vertices too. */
static void make_segments(const struct trace_columns *columns, const struct accesses *events,
			  const int32_t *partner)
{
	static struct segment segments[SEGMENT_MAX_PER_GRAPH];
	struct vertex *vertices = calloc(events->count, sizeof(*vertices));
	struct graph graph = { 0 };

	for (uint32_t index = 0; index < events->count; index++)
		vertices[index] = (struct vertex){
			.label = (uint64_t)columns->thread[index] << LABEL_THREAD | index,
			.address = events->address[index], .size = events->size[index] | 1,
			.event = index, .partner = (uint16_t)partner[index],
			.thread = (uint8_t)columns->thread[index], .role = events->role[index],
		};
	if (graph_init(&graph, vertices, events->count)) {
		graph_segments(&graph, SEGMENT_VERTICES, segments);
		flip_every_edge(&graph);
	}
	graph_deinit(&graph);
	free(vertices);
}

#define FOR_EACH_RESULT(action) \
	action(uint8_t, role) action(uint16_t, owner) action(bool, takes) action(int32_t, group) \
	action(int32_t, last) action(uint8_t, meets) action(int32_t, held) action(int32_t, partner)
#define DECLARE(type, name) type *name = calloc(count, sizeof(type));
#define DISPOSE(type, name) free(name);

static void analyse(const struct trace_columns *columns, size_t count)
{
	FOR_EACH_RESULT(DECLARE)
	struct accesses events = { count, role, columns->address, columns->size };
	struct pairs conflicts = { 0 }, sets = { 0 };

	for (size_t index = 0; index < count; index++) {
		role[index] = columns->occurrence[index] ? roles[columns->kind[index]] : 0;
		owner[index] = (uint16_t)columns->thread[index];
		takes[index] = role[index] & ROLE_LOCK;
	}
	find_conflicts(&events, owner, &(struct conflicts){ group, last, meets }, &conflicts);
	order_everything(&events, columns->thread);
	if (find_locksets(&events, columns->thread, takes, &(struct locksets){ held, partner }, &sets))
		make_segments(columns, &events, partner);
	pairs_deinit(&conflicts);
	pairs_deinit(&sets);
	FOR_EACH_RESULT(DISPOSE)
}

/* Each column has a block of its own, so that the sanitizer sees its end. */
#define FOR_EACH_COLUMN(action) \
	action(thread) action(kind) action(order) action(reason) action(flags) action(site) \
	action(occurrence) action(size) action(store) action(address) action(value) action(other) \
	action(address_source) action(data_source) action(control_source)
#define ALLOCATE(name) columns.name = calloc(count, sizeof(*columns.name));
#define RELEASE(name) free(columns.name);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t count = size / sizeof(struct kconc_event), bad;
	struct kconc_event *events = calloc(count, sizeof(*events));
	struct trace_columns columns;

	memcpy(events, data, count * sizeof(*events));
	FOR_EACH_COLUMN(ALLOCATE)
	if (trace_decode(events, count, KCONC_MAX_THREADS, &columns, &bad) == TRACE_OK)
		analyse(&columns, count);
	FOR_EACH_COLUMN(RELEASE)
	free(events);
	return 0;
}
