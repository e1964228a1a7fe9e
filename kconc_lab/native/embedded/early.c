/*
 * Early stores. As in the Promising model, one is certified by running its thread alone: that
 * gives its value, and shows that the thread can still make it. The memory model is the judge.
 *
 * LKMM also lets a store pass a cmpxchg() that will fail, or an access whose address is not known
 * yet. So a hopeful run may read blind: it gets an unknown value, of a store that is still to come.
 */
#include "state.h"

/* The steps that a run tries: some ages from `oldest` down, and then perhaps a blind read. */
struct options {
	uint32_t oldest;
	int sighted, count;
};

struct trial {
	int thread;
	uint32_t debtors; /* The threads that run after it. */
	bool hopeful;
	bool must_pass; /* It has yet to read blind, and must do so before it reaches `tag`. */
	uint32_t tag;
};

static struct options options_of(struct machine *machine, struct trial trial)
{
	int thread = trial.thread;
	const struct machine_node *node = node_of(machine, thread);
	struct options options = {0, 0, 1};

	if (machine->waiting >> thread & 1)
		return options;
	options.oldest = oldest_age(machine, thread);
	/* Only the time matters of a read that decides nothing, and the oldest is the earliest. */
	options.sighted = node->decides ? (int)options.oldest + 1 : 1;
	options.count = options.sighted;
	if (trial.hopeful && is_read(node) && (node->decides || trial.must_pass))
		options.count++;
	return options;
}

static int find_option(struct machine *machine, int thread, const struct options *options,
		       int index, struct machine_move *step)
{
	if (index == options->sighted)
		return find_blind_step(machine, thread, step);
	return find_step(machine, thread, options->oldest - (uint32_t)index, step);
}

static bool is_past_saving(const struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];

	return machine->memory.broke_early ||
	       (view->early_count && view->floor > view->early[0].time);
}

static int settle_any(struct machine *machine, uint32_t debtors);

/* Run the thread until it owes nothing, and then the other debtors. */
static int settle(struct machine *machine, struct trial trial)
{
	struct options options;

	if (is_past_saving(machine, trial.thread) ||
	    (trial.must_pass && !owed_store(machine, trial.thread, trial.tag)))
		return false;
	if (!machine->memory.views[trial.thread].early_count)
		return settle_any(machine, trial.debtors);
	options = options_of(machine, trial);
	for (int index = 0; index < options.count; index++) {
		struct machine_move step;
		int result = find_option(machine, trial.thread, &options, index, &step);

		if (result > 0) {
			char *snapshot = index + 1 < options.count ? state_push(machine) : NULL;

			machine_take(machine, &step);
			trial.must_pass &= index < options.sighted;
			result = settle(machine, trial);
			if (snapshot)
				state_pop(machine, snapshot);
		}
		if (result)
			return result;
	}
	return false;
}

/* As settle(), but it leaves the state as it was. */
static int try_settling(struct machine *machine, struct trial trial)
{
	char *snapshot = state_push(machine);
	int result = settle(machine, trial);

	state_pop(machine, snapshot);
	return result;
}

static int settle_any(struct machine *machine, uint32_t debtors)
{
	int result = !debtors;

	for (int thread = 0; !result && debtors >> thread; thread++) {
		struct trial trial = {.thread = thread, .debtors = debtors & ~(1u << thread)};

		if (debtors >> thread & 1)
			result = try_settling(machine, trial);
	}
	return result;
}

static int each_settles(struct machine *machine, bool hopeful)
{
	int result = !machine->memory.broke_early;
	struct trial trial = {.hopeful = hopeful};

	for (; trial.thread < machine->threads; trial.thread++)
		if (result > 0 && machine->memory.views[trial.thread].early_count)
			result = try_settling(machine, trial);
	return result;
}

int may_settle(struct machine *machine)
{
	return each_settles(machine, true);
}

/* Whether the threads can make all their early stores, each running alone in its turn. */
static int will_settle(struct machine *machine)
{
	int result = each_settles(machine, false);
	uint32_t updaters = 0;

	/* Only an update, which reads the newest value, can be spoilt by another thread's turn. */
	for (int thread = 0; thread < machine->threads; thread++)
		if (machine->memory.views[thread].early_count)
			updaters |= (uint32_t)node_of(machine, thread)->update_ahead << thread;
	return result > 0 && (updaters & (updaters - 1)) ? settle_any(machine, updaters) : result;
}

/*
 * Whether the thread is at an update that cannot be stepped and held as freely as a store. Later
 * stores then get past it only by going early, even if they depend on what it reads.
 */
static bool is_behind_update(const struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);

	return node->operation == DO_UPDATE && node->may_hold && follows_held(machine, node);
}

/* A store that can pass no read is not offered: stepping up to it does all that it could. */
static int certify(struct machine *machine, struct machine_move *move)
{
	const struct trial passing = {move->thread, 0, true, true, move->tag};
	char *snapshot = state_push(machine);
	int result = true;

	machine_take(machine, move);
	if (move->kind == MOVE_EARLY && !is_behind_update(machine, move->thread))
		result = try_settling(machine, passing);
	if (result > 0) {
		result = will_settle(machine);
		move->doubtful = !result;
	}
	if (move->doubtful)
		result = may_settle(machine);
	state_pop(machine, snapshot);
	return result;
}

int keep_certified(struct machine *machine)
{
	bool owes = kconc_memory_owes_store(&machine->memory);
	int kept = 0;

	for (int index = 0; index < machine->moves; index++) {
		struct machine_move *move = &machine->move[index];
		int result = owes || move->kind == MOVE_EARLY ? certify(machine, move) : true;

		if (result < 0)
			return result;
		if (result)
			machine->move[kept++] = *move;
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

	if (!machine->edge[step->edge].writes || !node->may_be_early || step->early ||
	    early.value == MACHINE_UNKNOWN)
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
	bool has_read_after = has_read || is_read(node);
	struct options options;

	if (!node->early_ahead || is_past_saving(machine, scout->thread) ||
	    machine->memory.views[scout->thread].floor > scout->time ||
	    machine_time_of(machine, node->control) > scout->time)
		return 0;
	options = options_of(machine, (struct trial){.thread = scout->thread, .hopeful = true});
	for (int index = 0; index < options.count; index++) {
		struct machine_move step;
		int result = find_option(machine, scout->thread, &options, index, &step);
		char *snapshot;

		if (result < 0)
			return result;
		if (!result)
			continue;
		if (has_read && add_candidate(machine, scout, &step))
			return MACHINE_NO_MEMORY;
		snapshot = index + 1 < options.count ? state_push(machine) : NULL;
		machine_take(machine, &step);
		result = scout_ahead(machine, scout, has_read_after);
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
	if (late && !is_behind_update(machine, thread))
		machine->waiting |= 1u << thread;
	machine->memory.clock = scout.time + 1;
	failure = scout_ahead(machine, &scout, false);
	state_pop(machine, snapshot);
	return failure;
}
