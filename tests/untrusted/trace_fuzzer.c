/* For libFuzzer: any bytes as a guest's trace, through the decoder and into segments. */
#include <stdlib.h>
#include <string.h>

#include "abi/site.h"
#include "kconc_lab/native/segments/plan.h"
#include "kconc_lab/native/segments/segment.h"
#include "kconc_lab/native/trace/decode.h"

static const uint8_t roles[KCONC_KIND_COUNT] = {
	[KCONC_LOAD] = ROLE_READS,
	[KCONC_STORE] = ROLE_WRITES,
	[KCONC_UPDATE] = ROLE_READS | ROLE_WRITES,
	[KCONC_LOCK] = ROLE_LOCK | ROLE_WRITES,
	[KCONC_UNLOCK] = ROLE_UNLOCK,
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

static void analyse(const struct trace_columns *columns, size_t count)
{
	static struct segment segments[SEGMENT_MAX_PER_GRAPH];
	uint8_t *role = calloc(count, sizeof(*role));
	uint64_t *label = calloc(count, sizeof(*label));
	struct graph_events events = { count, role, label, columns->address, columns->size };
	struct graph graph = { 0 };

	for (size_t index = 0; index < count; index++) {
		role[index] = columns->occurrence[index] ? roles[columns->kind[index]] : 0;
		label[index] = (uint64_t)columns->thread[index] << LABEL_THREAD |
			       (uint64_t)columns->site[index] << LABEL_SITE | columns->occurrence[index];
		columns->size[index] += !columns->size[index];
	}
	if (graph_init(&graph, &events)) {
		graph_segments(&graph, SEGMENT_VERTICES, segments);
		flip_every_edge(&graph);
	}
	graph_deinit(&graph);
	free(label);
	free(role);
}

/* Each column has a block of its own, so that the sanitizer sees its end. */
#define FOR_EACH_COLUMN(action) \
	action(thread) action(kind) action(order) action(reason) action(flags) action(site) \
	action(occurrence) action(size) action(store) action(address) action(value) action(other)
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
