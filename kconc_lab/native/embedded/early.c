/*
 * Early stores. As in the Promising model, one is certified by running its thread alone: that
 * gives its value, and shows that the thread can still make it. The memory model is the judge.
 */
#include "state.h"

/* Nothing but its time matters of a read that decides nothing, and the oldest is the earliest. */
static uint32_t newest_age(const struct machine *machine, int thread, uint32_t oldest)
{
	return node_of(machine, thread)->decides ? 0 : oldest;
}

static bool is_past_saving(const struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];

	return machine->memory.broke_early || (view->early_count && view->floor > view->early[0].time);
}

static int settle_any(struct machine *machine, uint32_t debtors);

/* Run the thread until it owes nothing, and then the other `debtors`. */
static int settle(struct machine *machine, int thread, uint32_t debtors)
{
	uint32_t oldest, newest;

	if (is_past_saving(machine, thread))
		return false;
	if (!machine->memory.views[thread].early_count)
		return settle_any(machine, debtors);
	oldest = oldest_age(machine, thread);
	newest = newest_age(machine, thread, oldest);
	for (uint32_t age = oldest + 1; age-- > newest;) {
		struct machine_move step;
		int result = find_step(machine, thread, age, &step);

		if (result > 0) {
			char *snapshot = age > newest ? state_push(machine) : NULL;

			machine_take(machine, &step);
			result = settle(machine, thread, debtors);
			if (snapshot)
				state_pop(machine, snapshot);
		}
		if (result)
			return result;
	}
	return false;
}

/* As settle(), but it leaves the state as it was. */
static int try_settling(struct machine *machine, int thread, uint32_t debtors)
{
	char *snapshot = state_push(machine);
	int result = settle(machine, thread, debtors);

	state_pop(machine, snapshot);
	return result;
}

static int settle_any(struct machine *machine, uint32_t debtors)
{
	int result = !debtors;

	for (int thread = 0; !result && debtors >> thread; thread++)
		if (debtors >> thread & 1)
			result = try_settling(machine, thread, debtors & ~(1u << thread));
	return result;
}

int machine_can_settle(struct machine *machine)
{
	int result = !machine->memory.broke_early;
	uint32_t updaters = 0;

	for (int thread = 0; result > 0 && thread < machine->threads; thread++) {
		if (!machine->memory.views[thread].early_count)
			continue;
		result = try_settling(machine, thread, 0);
		updaters |= (uint32_t)node_of(machine, thread)->update_ahead << thread;
	}
	/* Only an update, which reads the newest value, can be spoilt by another thread's turn. */
	return result > 0 && (updaters & (updaters - 1)) ? settle_any(machine, updaters) : result;
}

int keep_certified(struct machine *machine)
{
	int kept = 0;

	for (int index = 0; index < machine->moves; index++) {
		const struct machine_move move = machine->move[index];
		int result = true;

		if (move.kind == MOVE_EARLY || kconc_memory_owes_store(&machine->memory)) {
			char *snapshot = state_push(machine);

			machine_take(machine, &move);
			result = machine_can_settle(machine);
			state_pop(machine, snapshot);
		}
		if (result < 0)
			return result;
		if (result)
			machine->move[kept++] = move;
	}
	machine->moves = kept;
	return 0;
}

struct scout {
	int thread;
	int first;     /* Of the moves that it has added. */
	uint32_t time; /* That an early store would get. */
};

static int add_candidate(struct machine *machine, const struct scout *scout,
			 const struct machine_move *step)
{
	const struct machine_node *node = node_of(machine, scout->thread);
	const struct machine_move early = {
		.kind = MOVE_EARLY,
		.thread = scout->thread,
		.tag = (uint32_t)node->action,
		.location = node->location,
		.value = machine->edge[step->edge].written,
	};

	if (!machine->edge[step->edge].writes || !node->may_be_early || step->early)
		return 0;
	for (int index = scout->first; index < machine->moves; index++) {
		const struct machine_move *known = &machine->move[index];

		if (known->tag == early.tag && known->location == early.location &&
		    known->value == early.value)
			return 0;
	}
	return add_move(machine, early);
}

/* Run the thread alone in every way, and list the stores that it comes to after a read. */
static int scout_ahead(struct machine *machine, const struct scout *scout, bool has_read)
{
	const struct machine_node *node = node_of(machine, scout->thread);
	bool reads = node->operation == DO_LOAD || node->operation == DO_UPDATE;
	uint32_t oldest, newest;

	if (!node->early_ahead || is_past_saving(machine, scout->thread) ||
	    machine->memory.views[scout->thread].floor > scout->time ||
	    machine_time_of(machine, node->control) > scout->time)
		return 0;
	oldest = oldest_age(machine, scout->thread);
	newest = newest_age(machine, scout->thread, oldest);
	for (uint32_t age = newest; age <= oldest; age++) {
		struct machine_move step;
		int result = find_step(machine, scout->thread, age, &step);
		char *snapshot;

		if (result < 0)
			return result;
		if (!result)
			continue;
		if (has_read && add_candidate(machine, scout, &step))
			return MACHINE_NO_MEMORY;
		snapshot = age < oldest ? state_push(machine) : NULL;
		machine_take(machine, &step);
		result = scout_ahead(machine, scout, has_read || reads);
		if (snapshot)
			state_pop(machine, snapshot);
		if (result)
			return result;
	}
	return 0;
}

int add_early_stores(struct machine *machine, int thread, bool late)
{
	const struct scout scout = {thread, machine->moves, machine->memory.clock + 1};
	char *snapshot;
	int failure;

	if (!node_of(machine, thread)->early_ahead)
		return 0;
	snapshot = state_push(machine);
	machine->waiting |= (uint32_t)late << thread;
	machine->memory.clock = scout.time + 1;
	failure = scout_ahead(machine, &scout, false);
	state_pop(machine, snapshot);
	return failure;
}
