/*
 * The few of a state's moves that the explorer needs in order to reach every final state.
 *
 * To take a step sooner never loses an outcome. So a store is held at once, and a load or an
 * update at once either reads what is there or waits for a store that is still to come. A store goes
 * early only past such a wait. A move that is short for some commits and a step is left out.
 */
#include "state.h"

static bool commits_others(struct machine *machine, const struct machine_move *step)
{
	const struct machine_node *node = node_of(machine, step->thread);
	uint32_t expected = machine->memory.version_count;
	enum kconc_order order = order_of(machine, step);
	bool holds = machine->memory.views[step->thread].held_count;
	char *snapshot;
	bool commits;

	if (step->claims || (holds && kconc_order_is_full(order)))
		return true;
	if (node->operation == DO_END_GRACE)
		return machine->awaited[step->thread] & sections_draining(machine);
	if (!holds || !node->mark_ahead || node->operation != DO_BARRIER)
		return false;
	snapshot = state_push(machine);
	machine_take(machine, step);
	commits = machine->memory.version_count != expected;
	state_pop(machine, snapshot);
	return commits;
}

/* Whether no other thread can tell when the step is taken. */
static bool is_private(const struct machine *machine, const struct machine_node *node)
{
	switch (node->operation) {
	case DO_STORE: return node->may_hold;
	case DO_BARRIER: return !node->opens;
	case DO_END_GRACE: return !(machine->awaited[node->thread] & sections_unsettled(machine));
	default: return false;
	}
}

/* A held store may as well commit if no other thread will touch its location. */
static bool find_private_commit(const struct machine *machine, int thread,
				struct machine_move *move)
{
	const struct kconc_view *view = &machine->memory.views[thread];
	uint64_t shared = 0;

	for (int other = 0; view->held_count && other < machine->threads; other++)
		if (other != thread)
			shared |= node_of(machine, other)->accesses_ahead |
				  locations_held(machine, other);
	for (uint32_t index = 0; index < view->held_count; index++) {
		*move = commit_of(machine, thread, index);
		if (!(shared >> move->location & 1) && kconc_first_in_line(view, index) == index)
			return true;
	}
	return false;
}

int choose_private_move(struct machine *machine, struct machine_move *step)
{
	for (int thread = 0; thread < machine->threads; thread++) {
		int found = is_private(machine, node_of(machine, thread));

		if (found)
			found = find_step(machine, thread, 0, step);
		if (found < 0 || (found && !commits_others(machine, step)))
			return found;
	}
	for (int thread = 0; !machine->woken && thread < machine->threads; thread++)
		if (find_private_commit(machine, thread, step))
			return true;
	return false;
}

static bool may_be_fed(const struct machine *machine, int thread)
{
	uint64_t stores = 0;

	for (int other = 0; other < machine->threads; other++)
		if (other != thread)
			stores |= node_of(machine, other)->stores_ahead |
				  locations_held(machine, other);
	return stores >> node_of(machine, thread)->location & 1;
}

/* Whether the thread is at a lock that is taken, where waiting is no choice. */
static bool is_locked_out(struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);
	struct kconc_access lock;
	uint64_t value = 0;

	if (!node->in_lock || !node->acquires)
		return false;
	lock = access_at(machine, thread, KCONC_RELAXED);
	look_at(machine, &lock, 0, &value);
	return value;
}

bool waits_in_vain(struct machine *machine)
{
	for (int thread = 0; asleep(machine) >> thread; thread++)
		if ((asleep(machine) >> thread & 1) && !may_be_fed(machine, thread) &&
		    !is_locked_out(machine, thread))
			return true;
	return false;
}

static int add_simple_steps(struct machine *machine, int thread, uint32_t oldest)
{
	for (uint32_t age = 0; age <= oldest; age++) {
		struct machine_move step;
		int found = find_step(machine, thread, age, &step);

		if (found < 0)
			return found;
		if (found && !commits_others(machine, &step) && add_move(machine, step))
			return MACHINE_NO_MEMORY;
	}
	return 0;
}

/* An update can read at once only if it can be held, with no commit to come first. */
static bool may_read_at_once(const struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);

	if (node->operation != DO_UPDATE)
		return node->operation == DO_LOAD && !node->opens;
	return node->may_hold && !follows_held(machine, node) &&
	       !(node->mark_ahead && machine->memory.views[thread].held_count);
}

static int choose_read(struct machine *machine, int thread)
{
	const struct machine_move wait = {.kind = MOVE_WAIT, .thread = thread};
	uint32_t oldest = machine->woken >> thread & 1 ? 0 : oldest_age(machine, thread);
	int failure = add_simple_steps(machine, thread, oldest);

	if (!failure && (may_be_fed(machine, thread) || is_locked_out(machine, thread)))
		failure = add_move(machine, wait);
	return failure;
}

static int choose_for(struct machine *machine, int thread, bool stores_early)
{
	bool waits = machine->waiting >> thread & 1;
	int failure = waits ? 0 : add_simple_steps(machine, thread, oldest_age(machine, thread));

	if (!failure)
		failure = add_commits(machine, thread);
	if (!failure && stores_early && is_read(node_of(machine, thread)) &&
	    may_be_fed(machine, thread))
		failure = add_early_stores(machine, thread, true);
	return failure;
}

int choose_moves(struct machine *machine, bool stores_early)
{
	int result = 0;

	machine->moves = 0;
	for (int thread = 0; thread < machine->threads; thread++)
		if (may_read_at_once(machine, thread) && !(asleep(machine) >> thread & 1)) {
			result = choose_read(machine, thread);
			return result < 0 ? result : machine->moves;
		}
	for (int thread = 0; !result && thread < machine->threads; thread++)
		result = choose_for(machine, thread, stores_early);
	return result ? result : machine->moves;
}
