#include "mutants.h"

#include <stdlib.h>

#include "xxh64.h"

#define SCORES 256
#define RANKS (TIER_DROPPED * SCORES)

void pool_init(struct pool *pool)
{
	*pool = (struct pool){ 0 };
	hash_set_init(&pool->families, POOL_MAX_FAMILIES);
}

void pool_deinit(struct pool *pool)
{
	free(pool->mutants);
	hash_set_deinit(&pool->families);
	*pool = (struct pool){ 0 };
}

static bool make_room(struct pool *pool)
{
	size_t capacity = pool->capacity ? 2 * pool->capacity : 256;
	struct mutant *mutants;

	if (pool->count < pool->capacity)
		return true;
	if (capacity > POOL_MAX_MUTANTS)
		return false;
	mutants = realloc(pool->mutants, capacity * sizeof(*mutants));
	if (!mutants)
		return false;
	pool->mutants = mutants;
	pool->capacity = capacity;
	return true;
}

/* A segment and all its mutants are one family. */
static uint64_t family_of(const struct graph *graph, const struct segment *segment)
{
	struct shape shape = segment->shape;
	uint64_t words[SEGMENT_VERTICES + 1] = { shape.conflicts << 8 |
						 (shape.forward & shape.program) };

	for (int index = 0; index < shape.count; index++)
		words[index + 1] = graph->vertices[segment->vertices[index]].label;
	return xxh64_words(words, shape.count + 1u);
}

/* Narrow windows come first: they are the likelier bugs, and wide ones fit round them. */
static uint8_t score_of(const struct graph *graph, const struct segment *segment)
{
	int64_t score = segment->weight;

	for (int pair = 0; pair < SEGMENT_PAIRS; pair++) {
		const struct vertex *low, *high;

		if (!(segment->shape.program >> pair & 1))
			continue;
		low = &graph->vertices[segment->vertices[pair_low[pair]]];
		high = &graph->vertices[segment->vertices[pair_high[pair]]];
		for (int gap = abs(low->position - high->position); gap; gap /= 2)
			score -= 3;
	}
	return (uint8_t)(score < 0 ? 0 : score < SCORES ? score : SCORES - 1);
}

static void queue_mutants(struct pool *pool, const struct hash_set *coverage,
			  const struct named_graph *run, const struct segment *segment)
{
	struct mutant mutant = {
		.shape = segment->shape, .source = run->source, .score = score_of(run->graph, segment),
	};
	unsigned int conflicts = segment->shape.conflicts;
	uint64_t labels[SEGMENT_VERTICES];

	for (int index = 0; index < mutant.shape.count; index++) {
		mutant.names[index] = run->names[segment->vertices[index]];
		labels[index] = run->graph->vertices[segment->vertices[index]].label;
	}
	for (unsigned int flips = conflicts; flips; flips = (flips - 1) & conflicts) {
		mutant.shape.forward = (uint8_t)(segment->shape.forward ^ flips);
		if (!shape_is_acyclic(mutant.shape) ||
		    hash_set_has(coverage, segment_hash(labels, mutant.shape)))
			continue;
		if (make_room(pool))
			pool->mutants[pool->count++] = mutant;
		else
			pool->left_out++;
		pool->sorted = false;
	}
}

size_t pool_mutate(struct pool *pool, struct hash_set *coverage, const struct named_graph *run,
		   const struct segment *segments, size_t count)
{
	size_t before = pool->count;

	for (const struct segment *segment = segments; segment < segments + count; segment++)
		if (hash_set_add(coverage, segment->hash) &&
		    hash_set_add(&pool->families, family_of(run->graph, segment)))
			queue_mutants(pool, coverage, run, segment);
	return pool->count - before;
}

static size_t rank_of(const struct mutant *mutant)
{
	return (size_t)mutant->tier * SCORES + (SCORES - 1 - mutant->score);
}

/* A counting sort, which keeps equals in the order of their arrival. */
bool pool_sort(struct pool *pool)
{
	size_t starts[RANKS + 1] = { 0 };
	const struct mutant *end = pool->mutants + pool->count;
	struct mutant *sorted;

	while (pool->first < pool->count && pool->mutants[pool->first].tier == TIER_DROPPED)
		pool->first++;
	if (pool->sorted || !pool->count)
		return true;
	sorted = malloc(pool->capacity * sizeof(*sorted));
	if (!sorted)
		return false;
	for (const struct mutant *mutant = pool->mutants; mutant < end; mutant++)
		if (mutant->tier != TIER_DROPPED)
			starts[rank_of(mutant) + 1]++;
	for (size_t rank = 0; rank < RANKS; rank++)
		starts[rank + 1] += starts[rank];
	for (const struct mutant *mutant = pool->mutants; mutant < end; mutant++)
		if (mutant->tier != TIER_DROPPED)
			sorted[starts[rank_of(mutant)]++] = *mutant;
	free(pool->mutants);
	pool->mutants = sorted;
	pool->count = starts[RANKS];
	pool->first = 0;
	pool->sorted = true;
	return true;
}

/* A mutant's vertices and interleaving-order edges, in some graph. */
struct placed {
	uint16_t vertices[SEGMENT_VERTICES];
	struct edge edges[SEGMENT_PAIRS];
	int vertex_count, edge_count;
};

/* Fails if the graph lacks one of the mutant's accesses, or they do not conflict there. */
static bool place(const struct mutant *mutant, const struct named_graph *run, struct placed *placed)
{
	const struct vertex *vertices = run->graph->vertices;

	placed->vertex_count = mutant->shape.count;
	placed->edge_count = 0;
	for (int index = 0; index < mutant->shape.count; index++) {
		placed->vertices[index] = run->vertices[mutant->names[index]];
		if (placed->vertices[index] == GRAPH_NO_VERTEX)
			return false;
	}
	for (int pair = 0; pair < SEGMENT_PAIRS; pair++) {
		uint16_t low, high;

		if (!(mutant->shape.conflicts >> pair & 1))
			continue;
		low = placed->vertices[pair_low[pair]];
		high = placed->vertices[pair_high[pair]];
		if (!vertices_conflict(&vertices[low], &vertices[high]))
			return false;
		placed->edges[placed->edge_count++] = mutant->shape.forward >> pair & 1
							      ? (struct edge){ low, high, 0 }
							      : (struct edge){ high, low, 0 };
	}
	return true;
}

static bool add_edges(struct plan *plan, const struct edge *edges, size_t count)
{
	for (size_t index = 0; index < count; index++)
		if (plan_implies(plan, edges[index].second, edges[index].first)) {
			plan_roll_back(plan);
			return false;
		}
	for (size_t index = 0; index < count; index++)
		if (!plan_add(plan, edges[index].first, edges[index].second))
			return false;
	return true;
}

enum guard_choice {
	GUARDS_FIRM,
	GUARDS_ALL,
	GUARDS_THAT_FIT
};

static bool add_guards(struct plan *plan, const struct placed *placed, const struct guards *guards,
		       enum guard_choice choice)
{
	for (int index = 0; index < placed->vertex_count; index++) {
		const uint32_t *start = &guards->starts[placed->vertices[index]];

		for (const struct edge *guard = guards->edges + start[0];
		     guard < guards->edges + start[1]; guard++) {
			if (choice == GUARDS_THAT_FIT)
				plan_commit(plan);
			if ((guard->weight || choice != GUARDS_FIRM) && !add_edges(plan, guard, 1) &&
			    choice != GUARDS_THAT_FIT)
				return false;
		}
	}
	return true;
}

static void move_down(struct pool *pool, struct mutant *mutant, int tier)
{
	mutant->tier = (uint8_t)tier;
	mutant->planned = false;
	pool->sorted &= tier == TIER_DROPPED;
}

/* The first mutant has the plan to itself, so what stops it now always will. */
static bool plan_lead(struct pool *pool, struct mutant *mutant, const struct named_graph *base,
		      const struct guards *guards, struct plan *plan)
{
	struct placed placed;

	if (!place(mutant, base, &placed) || !add_edges(plan, placed.edges, placed.edge_count)) {
		move_down(pool, mutant, TIER_DROPPED);
		return false;
	}
	if (mutant->tier >= TIER_GUARDED && !add_guards(plan, &placed, guards, GUARDS_FIRM)) {
		move_down(pool, mutant, TIER_DROPPED);
		return false;
	}
	/* A mutant that goes against a mere guess still gets its turn, last. */
	if (!add_guards(plan, &placed, guards,
			mutant->tier == TIER_ALONE ? GUARDS_THAT_FIT : GUARDS_ALL)) {
		move_down(pool, mutant, mutant->tier < TIER_GUARDED ? TIER_GUARDED : TIER_ALONE);
		return false;
	}
	pool->lead = (size_t)(mutant - pool->mutants);
	mutant->planned = true;
	plan_commit(plan);
	return true;
}

static size_t merge_others(struct pool *pool, const struct named_graph *base,
			   const struct guards *guards, struct plan *plan)
{
	size_t merged = 0;

	for (size_t index = pool->first; index < pool->count; index++) {
		struct mutant *mutant = &pool->mutants[index];
		struct placed placed;

		if (!mutant->planned && mutant->tier < TIER_ALONE && place(mutant, base, &placed) &&
		    add_edges(plan, placed.edges, placed.edge_count) &&
		    add_guards(plan, &placed, guards, GUARDS_ALL)) {
			mutant->planned = true;
			plan_commit(plan);
			merged++;
		}
	}
	return merged;
}

size_t pool_recompose(struct pool *pool, const struct named_graph *base,
		      const struct guards *guards, bool merge, struct plan *plan)
{
	struct mutant *lead = pool->mutants + pool->first, *end = pool->mutants + pool->count;
	int tier = lead->tier;
	size_t others = 0;

	while (lead->tier != tier || lead->source != base->source ||
	       !plan_lead(pool, lead, base, guards, plan))
		if (++lead == end || (lead->tier != tier && lead->tier != TIER_DROPPED))
			return 0;
	if (merge && tier != TIER_ALONE)
		others = merge_others(pool, base, guards, plan);
	pool->merged = others;
	return 1 + others;
}

static bool is_shown(const struct mutant *mutant, const struct named_graph *run)
{
	struct placed placed;

	if (!place(mutant, run, &placed))
		return false;
	for (int index = 0; index < placed.edge_count; index++)
		if (placed.edges[index].first > placed.edges[index].second)
			return false;
	return true;
}

static void note_failure(struct pool *pool, struct mutant *mutant)
{
	pool->unreached += !pool->merged;
	move_down(pool, mutant, pool->merged ? mutant->tier + 1 : TIER_DROPPED);
}

void pool_settle(struct pool *pool, const struct named_graph *run, bool excused)
{
	size_t kept = 0;

	for (size_t index = pool->first; index < pool->count; index++) {
		struct mutant mutant = pool->mutants[index];

		if (mutant.tier == TIER_DROPPED || is_shown(&mutant, run))
			continue;
		if (mutant.planned && (!excused || mutant.tier == TIER_ALONE))
			note_failure(pool, &mutant);
		mutant.planned = false;
		if (mutant.tier != TIER_DROPPED)
			pool->mutants[kept++] = mutant;
	}
	pool->first = 0;
	pool->count = kept;
}

void pool_pass(struct pool *pool)
{
	note_failure(pool, &pool->mutants[pool->lead]);
	for (size_t index = pool->first; index < pool->count && pool->merged; index++)
		if (pool->mutants[index].planned)
			note_failure(pool, &pool->mutants[index]);
}

void pool_mark_sources(const struct pool *pool, bool *in_use)
{
	for (size_t index = pool->first; index < pool->count; index++)
		in_use[pool->mutants[index].source] = true;
}
