/* The steps and commits that can happen next. */
#include "state.h"

int add_move(struct machine *machine, struct machine_move move)
{
	struct machine_move *all = with_room(machine->move, &machine->move_room,
					     (size_t)machine->moves + 1, sizeof(*all));

	if (!all)
		return MACHINE_NO_MEMORY;
	machine->move = all;
	all[machine->moves++] = move;
	return 0;
}

static bool find_edge(struct machine *machine, struct machine_move *step, uint64_t value)
{
	step->edge = node_of(machine, step->thread)->edges;
	while (step->edge != MACHINE_NONE && machine->edge[step->edge].read != value)
		step->edge = machine->edge[step->edge].sibling;
	machine->wanted_node = machine->at[step->thread];
	machine->wanted_value = (uint32_t)value;
	return step->edge != MACHINE_NONE;
}

uint32_t oldest_age(struct machine *machine, int thread)
{
	struct kconc_access load;

	if (!node_of(machine, thread)->may_read_old)
		return 0;
	load = access_at(machine, thread, KCONC_RELAXED);
	return look_at(machine, &load, UINT32_MAX, NULL).age;
}

static bool any_held(const struct machine *machine)
{
	for (int thread = 0; thread < machine->threads; thread++)
		if (machine->memory.views[thread].held_count)
			return true;
	return false;
}

/* What an update reads once the held stores that must come first have committed. */
static uint64_t read_after_commits(struct machine *machine, struct machine_move *step, bool writes)
{
	const struct machine_node *node = node_of(machine, step->thread);
	struct kconc_access update = access_at(machine, step->thread, node->order);
	struct kconc_memory *memory = &machine->memory;
	uint32_t known = memory->version_count;
	char *snapshot = state_push(machine);
	uint64_t value = 0;

	kconc_memory_resume(memory, step->thread);
	if (writes)
		kconc_memory_claim(memory, &update);
	step->claims = memory->version_count != known;
	update.order = (enum kconc_order)node->failure_order;
	step->tag = kconc_memory_load(memory, &update, step->age, &value).source;
	state_pop(machine, snapshot);
	return value;
}

static int find_read(struct machine *machine, struct machine_move *step)
{
	struct kconc_access load = access_at(machine, step->thread, KCONC_RELAXED);
	uint64_t value = 0;
	bool writes;

	step->tag = look_at(machine, &load, step->age, &value).source;
	if (!find_edge(machine, step, value))
		return MACHINE_WANTS_EDGE;
	writes = machine->edge[step->edge].writes;
	/* Only an update that fails can read an old value. */
	if (writes && step->age)
		return false;
	if (!load.atomic || step->early || !any_held(machine))
		return true;
	if (!find_edge(machine, step, read_after_commits(machine, step, writes)))
		return MACHINE_WANTS_EDGE;
	return writes || !machine->edge[step->edge].writes;
}

static bool must_wait(const struct machine *machine, const struct machine_node *node)
{
	if (node->operation == DO_END_GRACE)
		return machine->awaited[node->thread] & machine->open & ~machine->unwaited &
		       sections_closable(machine);
	/* No section spans a grace period, even if its SRCU index is unlocked twice. */
	return node->operation >= DO_END ||
	       (node->closes & machine->outlived & machine->domain[node->domain].begun);
}

static bool finish_step(const struct machine *machine, struct machine_move *step)
{
	const struct machine_edge *edge = &machine->edge[step->edge];

	step->early &= edge->writes;
	step->hold = edge->writes && node_of(machine, step->thread)->may_hold && !step->early;
	return edge->next != MACHINE_NONE;
}

int find_step(struct machine *machine, int thread, uint32_t age, struct machine_move *step)
{
	const struct machine_node *node = node_of(machine, thread);
	int found;

	if (must_wait(machine, node))
		return false;
	*step = (struct machine_move){.thread = thread, .tag = KCONC_NO_TAG, .age = age};
	step->early = owed_store(machine, thread, (uint32_t)node->action);
	if (is_read(node))
		found = find_read(machine, step);
	else
		found = find_edge(machine, step, 0) ? true : MACHINE_WANTS_EDGE;
	return found <= 0 ? found : finish_step(machine, step);
}

int find_blind_step(struct machine *machine, int thread, struct machine_move *step)
{
	*step = (struct machine_move){.thread = thread, .tag = KCONC_NO_TAG};
	if (owed_store(machine, thread, (uint32_t)node_of(machine, thread)->action))
		return false;
	if (!find_edge(machine, step, MACHINE_UNKNOWN))
		return MACHINE_WANTS_EDGE;
	return finish_step(machine, step);
}

bool follows_held(const struct machine *machine, const struct machine_node *store)
{
	const struct kconc_view *view = &machine->memory.views[store->thread];

	return view->held_count &&
	       view->held[0].number < kconc_stores_before(view, (enum kconc_order)store->order);
}

static int add_steps(struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);

	for (uint32_t age = 0, oldest = oldest_age(machine, thread); age <= oldest; age++) {
		struct machine_move step, direct;
		int found = find_step(machine, thread, age, &step);

		if (found < 0)
			return found;
		if (!found)
			continue;
		direct = step;
		direct.hold = false;
		if (step.hold && !(node->queues && follows_held(machine, node)) &&
		    add_move(machine, direct))
			return MACHINE_NO_MEMORY;
		if (add_move(machine, step))
			return MACHINE_NO_MEMORY;
	}
	return 0;
}

struct machine_move commit_of(const struct machine *machine, int thread, uint32_t index)
{
	const struct kconc_piece *piece = &machine->memory.views[thread].held[index];

	return (struct machine_move){
		.kind = MOVE_COMMIT,
		.thread = thread,
		.tag = piece->tag,
		.location = location_of(machine, piece),
		.value = (uint32_t)piece->value,
	};
}

int add_commits(struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];

	for (uint32_t index = 0; index < view->held_count; index++)
		if (kconc_first_in_line(view, index) == index &&
		    add_move(machine, commit_of(machine, thread, index)))
			return MACHINE_NO_MEMORY;
	return 0;
}

int machine_list_moves(struct machine *machine, bool certified)
{
	int failure = 0;

	machine->moves = 0;
	for (int thread = 0; !failure && thread < machine->threads; thread++) {
		failure = add_steps(machine, thread);
		if (!failure)
			failure = add_commits(machine, thread);
		if (!failure && certified)
			failure = add_early_stores(machine, thread, false);
	}
	if (!failure && certified)
		failure = keep_certified(machine);
	return failure ? failure : machine->moves;
}
