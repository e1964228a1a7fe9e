/* What the machine's files share. */
#ifndef EMBEDDED_STATE_H
#define EMBEDDED_STATE_H

#include <stdlib.h>

#include "machine.h"

static inline const struct machine_node *node_of(const struct machine *machine, int thread)
{
	return &machine->node[machine->at[thread]];
}

static inline int location_of(const struct machine *machine, const struct kconc_piece *piece)
{
	return (int)((const uint64_t *)piece->word - machine->words);
}

static inline enum kconc_order order_of(const struct machine *machine,
					const struct machine_move *move)
{
	const struct machine_node *node = node_of(machine, move->thread);
	bool fails = node->operation == DO_UPDATE && !machine->edge[move->edge].writes;

	return (enum kconc_order)(fails ? node->failure_order : node->order);
}

static inline bool is_read(const struct machine_node *node)
{
	return node->operation == DO_LOAD || node->operation == DO_UPDATE;
}

/* The threads that wait, and have nothing new to read. */
static inline uint32_t asleep(const struct machine *machine)
{
	return machine->waiting & ~machine->woken;
}

static inline uint64_t bit_at(int index)
{
	return (uint64_t)1 << index;
}

/* Returns the array with room for `count` items, or null with the array as it was. */
static inline void *with_room(void *array, size_t *room, size_t count, size_t item_size)
{
	if (array && count <= *room)
		return array;
	array = realloc(array, 2 * (count + 1) * item_size);
	if (array)
		*room = 2 * (count + 1);
	return array;
}

/* machine.c */

struct kconc_access access_at(struct machine *machine, int thread, int order);
struct kconc_read look_at(struct machine *machine, const struct kconc_access *load, uint32_t age,
			  uint64_t *value);

/* The thread's early store that has this tag, if it has yet to reach it. */
const struct kconc_version *owed_store(const struct machine *machine, int thread, uint32_t tag);

/* The locations of the thread's held stores. */
uint64_t locations_held(const struct machine *machine, int thread);

/* The sections that ended while this store of the thread was held. */
uint64_t sections_behind(const struct machine *machine, int thread, uint32_t tag);

/* The sections that some thread may yet end. */
uint64_t sections_closable(const struct machine *machine);

/* The sections that have ended but still have stores held. */
uint64_t sections_draining(const struct machine *machine);

/* Both of those. */
uint64_t sections_unsettled(const struct machine *machine);

/* moves.c. An int is a machine_failure if it is negative. */

int add_move(struct machine *machine, struct machine_move move);

/* How far back the thread's next step could read. */
uint32_t oldest_age(struct machine *machine, int thread);

/* Whether the thread can step with this age. If so, fill in the move, held if it can be. */
int find_step(struct machine *machine, int thread, uint32_t age, struct machine_move *step);

/* The same for a read of MACHINE_UNKNOWN, which is later than all that has committed. */
int find_blind_step(struct machine *machine, int thread, struct machine_move *step);

/* Whether the store's thread holds one that must commit first. */
bool follows_held(const struct machine *machine, const struct machine_node *store);
struct machine_move commit_of(const struct machine *machine, int thread, uint32_t index);
int add_commits(struct machine *machine, int thread);

/* early.c */

/* Add the stores that may pass a read of the thread. If `late`, as after a MOVE_WAIT. */
int add_early_stores(struct machine *machine, int thread, bool late);

/* False only if some thread cannot make an early store that it owes, whatever the others do. */
int may_settle(struct machine *machine);

/* Drop the moves after which that is so, and mark those that are doubtful. */
int keep_certified(struct machine *machine);

/* choices.c */

/* Whether some thread has a move that may as well come next. */
int choose_private_move(struct machine *machine, struct machine_move *step);

/* Fill `move` when none has, and return how many. They are not certified. */
int choose_moves(struct machine *machine, bool stores_early);

/* Whether a thread waits for a store that nobody can make. */
bool waits_in_vain(struct machine *machine);

/* state.c */

/* Save the state on the machine's stack. Popping restores it, and drops all that lies above. */
char *state_push(struct machine *machine);
void state_pop(struct machine *machine, char *snapshot);

/* A snapshot is at most sizeof(struct machine) bytes. Saving returns its size. */
size_t state_save(struct machine *machine, char *snapshot);
void state_restore(struct machine *machine, char *snapshot);

/* fingerprint.c */

/* Equal for states that can end in the same ways. Never zero. */
uint64_t state_fingerprint(struct machine *machine);

#endif
