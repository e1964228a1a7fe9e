/* A depth-first search of the machine's states, which visits each once. */
#include "state.h"

#include <string.h>

/* Both `first` and `snapshot` are offsets into the explorer's stacks. */
struct frame {
	size_t first, snapshot, snapshot_end;
	int count, taken;
};

struct explorer {
	struct machine *machine;
	int goal;
	bool arrived; /* The machine is in a state that has yet to be looked at. */
	int depth;
	/* Each action may be waited at, and each thread may wait again after each commit. */
	struct frame frame[2 * MACHINE_STEPS + (KCONC_MEMORY_THREADS + 2) * KCONC_HISTORY_WORDS];
	struct machine_move *moves;
	char *snapshots;
	size_t move_room, snapshot_room;
	uint64_t *seen; /* Fingerprints, by open addressing, at most half full. */
	size_t seen_room, visited;
};

struct explorer *explorer_new(struct machine *machine, int goal)
{
	struct explorer *explorer = calloc(1, sizeof(*explorer));

	if (explorer) {
		explorer->machine = machine;
		explorer->goal = goal;
		explorer->arrived = true;
	}
	return explorer;
}

void explorer_free(struct explorer *explorer)
{
	free(explorer->moves);
	free(explorer->snapshots);
	free(explorer->seen);
	free(explorer);
}

static uint64_t *slot_of(uint64_t *table, size_t room, uint64_t fingerprint)
{
	size_t slot = (size_t)fingerprint & (room - 1);

	while (table[slot] && table[slot] != fingerprint)
		slot = (slot + 1) & (room - 1);
	return &table[slot];
}

static bool grow_seen(struct explorer *explorer)
{
	size_t room = explorer->seen_room ? 2 * explorer->seen_room : 1024;
	uint64_t *table = calloc(room, sizeof(*table));

	if (!table)
		return false;
	for (size_t slot = 0; slot < explorer->seen_room; slot++)
		if (explorer->seen[slot])
			*slot_of(table, room, explorer->seen[slot]) = explorer->seen[slot];
	free(explorer->seen);
	explorer->seen = table;
	explorer->seen_room = room;
	return true;
}

static bool push(struct explorer *explorer, const struct machine_move *chosen, int count)
{
	struct frame *frame = &explorer->frame[explorer->depth];
	struct machine_move *moves;
	char *snapshots;

	frame->first = explorer->depth ? frame[-1].first + (size_t)frame[-1].count : 0;
	frame->snapshot = frame->snapshot_end = explorer->depth ? frame[-1].snapshot_end : 0;
	moves = with_room(explorer->moves, &explorer->move_room, frame->first + (size_t)count,
			  sizeof(*moves));
	if (!moves)
		return false;
	explorer->moves = moves;
	snapshots = with_room(explorer->snapshots, &explorer->snapshot_room,
			      frame->snapshot + sizeof(struct machine), 1);
	if (!snapshots)
		return false;
	explorer->snapshots = snapshots;

	memcpy(moves + frame->first, chosen, (size_t)count * sizeof(*moves));
	frame->count = count;
	frame->taken = 0;
	if (frame->count > 1)
		frame->snapshot_end += state_save(explorer->machine, snapshots + frame->snapshot);
	explorer->depth++;
	return true;
}

static bool all_ended(const struct machine *machine)
{
	for (int thread = 0; thread < machine->threads; thread++)
		if (node_of(machine, thread)->operation != DO_END)
			return false;
	return true;
}

static int status_of(int failure)
{
	return failure == MACHINE_WANTS_EDGE ? EXPLORER_WANTS_EDGE : EXPLORER_NO_MEMORY;
}

static void note_arrival(struct machine *machine, bool is_stuck)
{
	for (int thread = 0; thread < machine->threads; thread++) {
		machine->node[machine->at[thread]].reached = true;
		/* In a deadlock there is no telling whether the open sections would end. */
		if (is_stuck)
			machine->abandoned |= machine->awaited[thread] & machine->open;
	}
	if (machine->open)
		machine->abandoned |= machine->open & ~sections_closable(machine);
}

/* Push the moves of the present state, unless it is known or leads nowhere. */
static int expand(struct explorer *explorer)
{
	struct machine *machine = explorer->machine;
	struct machine_move step;
	bool owes = kconc_memory_owes_store(&machine->memory);
	uint64_t fingerprint, *slot;
	bool is_stuck;
	int count;

	if (machine->memory.broke_early || waits_in_vain(machine))
		return EXPLORER_PAUSED;
	if (explorer->goal == EXPLORE_UNTIL_SETTLED && !owes)
		return EXPLORER_FOUND;
	count = choose_private_move(machine, &step);
	if (count < 0)
		return status_of(count);
	if (count)
		return push(explorer, &step, 1) ? EXPLORER_PAUSED : EXPLORER_NO_MEMORY;
	if (2 * explorer->visited >= explorer->seen_room && !grow_seen(explorer))
		return EXPLORER_NO_MEMORY;
	fingerprint = state_fingerprint(machine);
	slot = slot_of(explorer->seen, explorer->seen_room, fingerprint);
	count = *slot ? false : may_settle(machine);
	if (!count)
		return EXPLORER_PAUSED;
	if (count > 0)
		count = choose_moves(machine, explorer->goal != EXPLORE_WITHOUT_EARLY_STORES);
	if (count < 0)
		return status_of(count);
	/* A thread that waits by choice is not stuck. */
	is_stuck = !count && machine->open && !machine_list_moves(machine, false);
	*slot = fingerprint;
	explorer->visited++;
	if (!owes)
		note_arrival(machine, is_stuck);
	if (!count)
		return all_ended(machine) ? EXPLORER_FOUND : EXPLORER_PAUSED;
	return push(explorer, machine->move, count) ? EXPLORER_PAUSED : EXPLORER_NO_MEMORY;
}

int explorer_run(struct explorer *explorer, size_t until)
{
	while (explorer->visited < until) {
		int status = explorer->arrived ? expand(explorer) : EXPLORER_PAUSED;
		struct frame *frame;

		explorer->arrived = status == EXPLORER_WANTS_EDGE;
		if (status != EXPLORER_PAUSED)
			return status;
		if (!explorer->depth)
			return EXPLORER_DONE;
		frame = &explorer->frame[explorer->depth - 1];
		if (frame->taken == frame->count) {
			explorer->depth--;
			continue;
		}
		if (frame->taken)
			state_restore(explorer->machine, explorer->snapshots + frame->snapshot);
		machine_take(explorer->machine,
			     &explorer->moves[frame->first + (size_t)frame->taken++]);
		explorer->arrived = true;
	}
	return EXPLORER_PAUSED;
}

size_t explorer_visited(const struct explorer *explorer)
{
	return explorer->visited;
}

double explorer_fraction(const struct explorer *explorer)
{
	double done = 0, share = 1;

	for (const struct frame *frame = explorer->frame;
	     frame < explorer->frame + explorer->depth && frame->taken; frame++) {
		share /= frame->count;
		done += share * (frame->taken - 1);
	}
	return done;
}

const struct machine_move *explorer_path(const struct explorer *explorer, int depth)
{
	const struct frame *frame = &explorer->frame[depth];

	if (depth >= explorer->depth)
		return NULL;
	return &explorer->moves[frame->first + (size_t)frame->taken - 1];
}
