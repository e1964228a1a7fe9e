/* The mutants that wait for a run, and their recomposition into one plan. */
#ifndef KCONC_SEGMENTS_MUTANTS_H
#define KCONC_SEGMENTS_MUTANTS_H

#include "hash_set.h"
#include "plan.h"
#include "segment.h"

enum pool_limit {
	POOL_MAX_MUTANTS = 1048576,
	POOL_MAX_FAMILIES = 2097152
};

/* A mutant that a run was planned for, and did not show, moves down. */
enum tier {
	TIER_FRESH,
	TIER_RETRIED,
	TIER_GUARDED,	/* it goes against a guard, which a later run may refute */
	TIER_ALONE,	/* no longer merged with others */
	TIER_DROPPED
};

struct mutant {
	uint32_t names[SEGMENT_VERTICES];
	struct shape shape;
	uint16_t source;	/* the graph that it came from */
	uint8_t score;
	uint8_t tier;
	bool planned;
};

/* A name is a number that a label keeps from run to run. */
struct named_graph {
	const struct graph *graph;
	const uint32_t *names;		/* for each vertex */
	const uint16_t *vertices;	/* for each name, or GRAPH_NO_VERTEX */
	uint16_t source;
};

/*
 * Vertex v runs only while edges[starts[v]] to edges[starts[v + 1] - 1] keep their direction.
 * That is a guess, unless the edge has a weight.
 */
struct guards {
	const uint32_t *starts;
	const struct edge *edges;
};

struct pool {
	struct mutant *mutants;		/* best first, if sorted */
	size_t count;
	size_t capacity;
	size_t first;			/* those before it are dropped */
	size_t lead;			/* the first of the last plan */
	bool sorted;
	bool merged;			/* the last plan had more than one mutant */
	struct hash_set families;	/* segments, less their directions, that were mutated */
	uint64_t unreached;		/* mutants that were run alone, in vain */
	uint64_t left_out;		/* mutants that there was no room for */
};

void pool_init(struct pool *pool);
void pool_deinit(struct pool *pool);

/* Add the segments to @coverage, and queue the mutants of new ones. Returns how many. */
size_t pool_mutate(struct pool *pool, struct hash_set *coverage, const struct named_graph *run,
		   const struct segment *segments, size_t count);
/* Returns false if memory ran out. Afterwards mutants[first] is the best, if any is left. */
bool pool_sort(struct pool *pool);
/*
 * Plan the best mutant, whose source @base must be, and with @merge all others that fit.
 * Returns how many. If none, the pool has changed: sort it and ask again.
 */
size_t pool_recompose(struct pool *pool, const struct named_graph *base,
		      const struct guards *guards, bool merge, struct plan *plan);
/*
 * Drop the mutants that @run shows. Those planned and not shown move down, unless they are
 * @excused, because the run taught a guard that the next plan will keep.
 */
void pool_settle(struct pool *pool, const struct named_graph *run, bool excused);
/* The plan would only repeat an earlier run, which did not show its mutants. */
void pool_pass(struct pool *pool);
/* Set the flag of each source that still has a mutant. */
void pool_mark_sources(const struct pool *pool, bool *in_use);

#endif
