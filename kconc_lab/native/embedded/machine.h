/*
 * The embedded machine: the rules of kernel/model, applied to threads that are given as
 * automata. cffi reads this file too, so it holds only plain declarations.
 *
 * A node is a thread about to do something, and an edge says where a value read leads. The caller
 * computes both, on demand, so nothing here knows registers or expressions: a value is just a name.
 */
#ifndef EMBEDDED_MACHINE_H
#define EMBEDDED_MACHINE_H

#include "model/memory.h"

enum {
	MACHINE_LOCATIONS = 64,
	MACHINE_SECTIONS = 64, /* Read-side critical sections. A mask has a bit for each. */
	MACHINE_DOMAINS = 8,   /* RCU, and each srcu_struct. */
	MACHINE_STEPS = 512,
	MACHINE_UNKNOWN = 1, /* In a trial, the value of a store that has yet to commit. */
	MACHINE_NONE = -1
};

enum machine_operation {
	DO_LOAD,
	DO_STORE,
	DO_UPDATE,
	DO_BARRIER,
	DO_START_GRACE,
	DO_END_GRACE,
	DO_END,
	DO_FAULT
};

/* Actions are numbered through the whole test. A set of them is an index into `member`. */
struct machine_node {
	int operation, thread, action, location, domain;
	int order, failure_order; /* The second is for an update that does not write. */
	int marks, fences_from;	  /* A kconc_mark_kind, or 0. */
	int address, data;	  /* The reads that its operands were computed from. */
	int control;		  /* Those that decided a branch since the last action. */
	bool may_hold, may_read_old, may_be_early;
	bool queues; /* It is held if it follows a held store. */
	bool no_return, exchanges, in_lock;
	bool decides;  /* The value read may reach an address, a store or a branch. */
	bool acquires; /* It does so whatever it reads. */
	uint64_t opens, closes;
	/* What the thread may yet do, this node included. */
	int carried; /* The reads that an access may depend on. */
	uint64_t may_close, stores_ahead, accesses_ahead;
	bool update_ahead;
	/* What it may do before its next full barrier. */
	uint64_t reads_ahead, loads_ahead; /* The locations that it reads, and may read old. */
	uint64_t loads_passing;		   /* Those of the loads that may pass this one. */
	bool early_ahead, section_ahead;
	bool order_ahead; /* The time of one load may bind another. */
	bool mark_ahead;  /* So may any of the thread's marks. */
	bool lock_ahead;  /* So may that of an unlock. */
	bool reached;	  /* By a run of the explorer. */
	int edges;	  /* The first of a chain. */
};

struct machine_edge {
	uint32_t read, written;
	bool writes;
	int next; /* MACHINE_NONE if the thread must wait for another value. */
	int sibling;
};

enum machine_move_kind {
	MOVE_STEP,
	MOVE_COMMIT,
	MOVE_EARLY,
	MOVE_WAIT /* Only the explorer's: a load will read a store that has yet to commit. */
};

/* A store's tag is its action. */
struct machine_move {
	int kind, thread;
	int edge;     /* Of a step. */
	uint32_t tag; /* The store to commit, or the one that is read. */
	uint32_t age;
	int location; /* Of a commit or an early store, and the latter's `value`. */
	uint32_t value;
	bool hold;
	bool early;	  /* The step reaches an early store. */
	bool claims;	  /* Held stores commit before the update reads. */
	bool doubtful;	  /* After it, an early store needs the help of other threads. */
	bool undisturbed; /* As in struct kconc_access. */
};

struct machine_domain {
	uint64_t begun;
	uint32_t grace_time; /* When the latest grace period started. */
};

/* Between moves every thread is parked, so `words` holds what has committed. */
struct machine {
	struct kconc_memory memory;
	uint64_t words[MACHINE_LOCATIONS];
	int at[KCONC_MEMORY_THREADS];
	uint64_t awaited[KCONC_MEMORY_THREADS]; /* By the thread's grace period. */
	uint64_t open;
	uint64_t outlived; /* A whole grace period has passed since these began. */
	int closed_at[MACHINE_SECTIONS];
	struct machine_domain domain[MACHINE_DOMAINS];
	uint32_t read_time[MACHINE_STEPS];
	uint32_t waiting; /* The threads that have taken a MOVE_WAIT at their next read. */
	uint32_t woken;	  /* Those of them that have something new to read. */

	/* The rest is no part of the state. */
	int threads, locations, sections, actions;
	/*
	 * A section that is never ended is none. The explorer finds those that may be `abandoned`.
	 * A grace period may pass those that are `unwaited`, which then cannot be ended.
	 */
	uint64_t abandoned, unwaited;
	int nodes, edges, members;
	size_t node_room, edge_room, member_room;
	struct machine_node *node;
	struct machine_edge *edge;
	int *member;	     /* Each set ends with MACHINE_NONE. */
	char *stack, *top;   /* Snapshots, for trying things out. */
	int wanted_node;
	uint32_t wanted_value;
	int moves;
	size_t move_room;
	struct machine_move *move;
};

struct machine *machine_new(int threads, int locations, int sections, int actions);
void machine_free(struct machine *machine);

/* These return an index, or MACHINE_NONE if memory ran out. */
int machine_add_node(struct machine *machine, const struct machine_node *node);
int machine_add_edge(struct machine *machine, int from, const struct machine_edge *edge);
int machine_add_set(struct machine *machine, const int *actions, int count);

void machine_reset(struct machine *machine, const int *nodes, const uint32_t *values);

/* What the calls below return when they cannot answer. */
enum machine_failure {
	MACHINE_WANTS_EDGE = -1, /* The one that leaves `wanted_node` with `wanted_value`. */
	MACHINE_NO_MEMORY = -2
};

/*
 * Fill `move` with the steps and commits that can happen next, and return how many. If `certified`,
 * add the early stores, and drop the moves after which one could not be made.
 */
int machine_list_moves(struct machine *machine, bool certified);
void machine_take(struct machine *machine, const struct machine_move *move);

/* How many versions a load by this thread could go back. */
uint32_t machine_reach(struct machine *machine, int thread, int location);

/* The latest time of the reads in a set. */
uint32_t machine_time_of(const struct machine *machine, int set);

enum explorer_status {
	EXPLORER_PAUSED,
	EXPLORER_WANTS_EDGE,
	EXPLORER_FOUND, /* The machine is in a final state that is new. */
	EXPLORER_DONE,
	EXPLORER_NO_MEMORY
};

enum explorer_goal {
	EXPLORE_ENDINGS,
	EXPLORE_WITHOUT_EARLY_STORES,
	EXPLORE_UNTIL_SETTLED /* It finds the states in which no early store is owed. */
};

struct explorer;

/* Searches from the machine's present state, and uses the machine to do it. */
struct explorer *explorer_new(struct machine *machine, int goal);
void explorer_free(struct explorer *explorer);

/* Go on until something happens, or until this many states have been visited in all. */
int explorer_run(struct explorer *explorer, size_t until);
size_t explorer_visited(const struct explorer *explorer);
double explorer_fraction(const struct explorer *explorer);

/* The moves that led to the present state. Null past the last. */
const struct machine_move *explorer_path(const struct explorer *explorer, int depth);

#endif
