/* The machine's parts, and making a move happen. */
#include "state.h"

struct machine *machine_new(int threads, int locations, int sections, int actions)
{
	struct machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		return NULL;
	machine->threads = threads;
	machine->locations = locations;
	machine->sections = sections;
	machine->actions = actions;
	/* A trial takes each action once at most, and is nested in a few others. */
	machine->top = machine->stack = malloc((size_t)(actions + threads + 4) * sizeof(*machine));
	if (machine->stack)
		return machine;
	free(machine);
	return NULL;
}

void machine_free(struct machine *machine)
{
	free(machine->node);
	free(machine->edge);
	free(machine->member);
	free(machine->move);
	free(machine->stack);
	free(machine);
}

int machine_add_node(struct machine *machine, const struct machine_node *node)
{
	struct machine_node *all = with_room(machine->node, &machine->node_room,
					     (size_t)machine->nodes + 1, sizeof(*all));

	if (!all)
		return MACHINE_NONE;
	machine->node = all;
	all[machine->nodes] = *node;
	all[machine->nodes].edges = MACHINE_NONE;
	return machine->nodes++;
}

int machine_add_edge(struct machine *machine, int from, const struct machine_edge *edge)
{
	struct machine_edge *all = with_room(machine->edge, &machine->edge_room,
					     (size_t)machine->edges + 1, sizeof(*all));

	if (!all)
		return MACHINE_NONE;
	machine->edge = all;
	all[machine->edges] = *edge;
	all[machine->edges].sibling = machine->node[from].edges;
	machine->node[from].edges = machine->edges;
	return machine->edges++;
}

int machine_add_set(struct machine *machine, const int *actions, int count)
{
	int set = machine->members;
	int *all = with_room(machine->member, &machine->member_room, (size_t)(set + count) + 1,
			     sizeof(*all));

	if (!all)
		return MACHINE_NONE;
	machine->member = all;
	while (count--)
		all[machine->members++] = *actions++;
	all[machine->members++] = MACHINE_NONE;
	return set;
}

uint32_t machine_time_of(const struct machine *machine, int set)
{
	uint32_t time = 0;

	for (const int *read = &machine->member[set]; *read != MACHINE_NONE; read++)
		if (machine->read_time[*read] > time)
			time = machine->read_time[*read];
	return time;
}

void machine_reset(struct machine *machine, const int *nodes, const uint32_t *values)
{
	kconc_memory_init(&machine->memory);
	machine->open = machine->outlived = 0;
	machine->waiting = machine->woken = 0;
	for (int location = 0; location < machine->locations; location++)
		machine->words[location] = values[location];
	for (int thread = 0; thread < machine->threads; thread++) {
		machine->at[thread] = nodes[thread];
		machine->awaited[thread] = 0;
		kconc_memory_park(&machine->memory, thread);
	}
	for (int section = 0; section < machine->sections; section++)
		machine->closed_at[section] = MACHINE_NONE;
	for (int domain = 0; domain < MACHINE_DOMAINS; domain++)
		machine->domain[domain] = (struct machine_domain){0, 0};
}

uint64_t sections_behind(const struct machine *machine, int thread, uint32_t tag)
{
	uint64_t sections = 0;

	for (int section = 0; section < machine->sections; section++) {
		int end = machine->closed_at[section];

		if (end != MACHINE_NONE && machine->node[end].thread == thread &&
		    machine->node[end].action >= (int)tag)
			sections |= bit_at(section);
	}
	return sections;
}

uint64_t sections_closable(const struct machine *machine)
{
	uint64_t sections = 0;

	for (int thread = 0; thread < machine->threads; thread++)
		sections |= node_of(machine, thread)->may_close;
	return sections;
}

uint64_t sections_draining(const struct machine *machine)
{
	uint64_t sections = 0;

	for (int thread = 0; thread < machine->threads; thread++) {
		const struct kconc_view *view = &machine->memory.views[thread];

		if (view->held_count)
			sections |= sections_behind(machine, thread, view->held[0].tag);
	}
	return sections;
}

uint64_t sections_unsettled(const struct machine *machine)
{
	return machine->sections ? sections_closable(machine) | sections_draining(machine) : 0;
}

uint64_t locations_held(const struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];
	uint64_t locations = 0;

	for (uint32_t index = 0; index < view->held_count; index++)
		locations |= bit_at(location_of(machine, &view->held[index]));
	return locations;
}

const struct kconc_version *owed_store(const struct machine *machine, int thread, uint32_t tag)
{
	const struct kconc_view *view = &machine->memory.views[thread];

	for (uint32_t index = 0; index < view->early_count; index++)
		if (view->early[index].piece.tag == tag)
			return &view->early[index];
	return NULL;
}

static struct kconc_access access_to(struct machine *machine, int thread, int location)
{
	return (struct kconc_access){
		.thread = thread,
		.address = &machine->words[location],
		.size = sizeof(machine->words[0]),
		.order = KCONC_RELAXED,
	};
}

struct kconc_access access_at(struct machine *machine, int thread, int order)
{
	const struct machine_node *node = node_of(machine, thread);
	struct kconc_access access = access_to(machine, thread, node->location);

	access.order = (enum kconc_order)order;
	access.tag = (uint32_t)node->action;
	access.after = machine_time_of(machine, node->address);
	access.data = machine_time_of(machine, node->data);
	access.atomic = node->operation == DO_UPDATE;
	access.no_return = node->no_return;
	access.exchanges = node->exchanges;
	access.in_lock = node->in_lock;
	return access;
}

struct kconc_read look_at(struct machine *machine, const struct kconc_access *load, uint32_t age,
			  uint64_t *value)
{
	struct kconc_read read;

	kconc_memory_resume(&machine->memory, load->thread);
	read = kconc_memory_look(&machine->memory, load, age, value);
	kconc_memory_park(&machine->memory, load->thread);
	return read;
}

uint32_t machine_reach(struct machine *machine, int thread, int location)
{
	struct kconc_access load = access_to(machine, thread, location);

	return look_at(machine, &load, UINT32_MAX, NULL).age;
}

static void write_memory(struct machine *machine, const struct machine_move *move,
			 const struct kconc_access *store)
{
	const struct machine_node *node = node_of(machine, move->thread);
	uint32_t value = machine->edge[move->edge].written;
	struct kconc_memory *memory = &machine->memory;

	if (node->operation == DO_STORE && node->in_lock)
		kconc_memory_unlock(memory, move->thread);
	if (move->early && owed_store(machine, move->thread, store->tag)->piece.value != value)
		memory->broke_early = true;
	if (!move->early || !kconc_memory_reach_early(memory, store, store->tag)) {
		kconc_memory_store(memory, store, move->hold);
		machine->words[node->location] = value;
		kconc_memory_settle(memory);
	}
	if (node->operation == DO_UPDATE && node->in_lock)
		kconc_memory_lock(memory, move->thread);
}

static void access_memory(struct machine *machine, const struct machine_move *move)
{
	const struct machine_node *node = node_of(machine, move->thread);
	struct kconc_access access = access_at(machine, move->thread, node->order);
	struct kconc_memory *memory = &machine->memory;
	const struct machine_edge *edge = &machine->edge[move->edge];
	bool is_late = edge->read == MACHINE_UNKNOWN || (asleep(machine) >> move->thread & 1);
	uint32_t *time = &machine->read_time[node->action];
	struct kconc_access load;

	access.undisturbed = move->undisturbed;
	kconc_memory_resume(memory, move->thread);
	if (move->claims)
		kconc_memory_claim(memory, &access);
	access.order = order_of(machine, move);
	load = access;
	if (is_late)
		load.after = memory->clock;
	if (!edge->writes || is_late)
		*time = kconc_memory_load(memory, &load, move->age, NULL).time;
	else if (access.atomic)
		*time = kconc_memory_look(memory, &load, 0, NULL).time;
	if (edge->writes)
		write_memory(machine, move, access.exchanges ? &access : &load);
	kconc_memory_park(memory, move->thread);
}

/* A grace period waits for its readers' held stores too. */
static void end_grace_period(struct machine *machine, int waiter)
{
	uint64_t awaited = machine->awaited[waiter];

	for (int thread = 0; thread < machine->threads; thread++) {
		const struct kconc_view *view = &machine->memory.views[thread];

		while (view->held_count &&
		       (sections_behind(machine, thread, view->held[0].tag) & awaited))
			kconc_memory_commit(&machine->memory, thread, view->held[0].tag);
	}
	machine->outlived |= awaited;
	machine->awaited[waiter] = 0;
}

static void mark_sections(struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);
	struct machine_domain *domain = &machine->domain[node->domain];
	struct kconc_view *view = &machine->memory.views[thread];
	uint64_t closes = node->closes & domain->begun;

	/* A section comes after all that came before a grace period that does not wait for it. */
	if (node->opens && view->window < domain->grace_time)
		view->window = domain->grace_time;
	if (node->opens)
		kconc_memory_branch(&machine->memory, thread, domain->grace_time);
	domain->begun |= node->opens;
	machine->open = (machine->open | node->opens) & ~closes;
	for (int section = 0; closes && section < machine->sections; section++)
		if (closes >> section & 1)
			machine->closed_at[section] = machine->at[thread];
}

static void take_step(struct machine *machine, const struct machine_move *move)
{
	int thread = move->thread;
	const struct machine_node *node = node_of(machine, thread);
	struct kconc_memory *memory = &machine->memory;

	kconc_memory_branch(memory, thread, machine_time_of(machine, node->control));
	if (node->operation == DO_END_GRACE)
		end_grace_period(machine, thread);
	if (node->operation <= DO_UPDATE)
		access_memory(machine, move);
	else
		kconc_memory_barrier(memory, thread, order_of(machine, move));
	if (node->marks)
		kconc_memory_mark(memory, thread, (enum kconc_mark_kind)node->marks);
	if (node->fences_from)
		kconc_memory_fence_from(memory, thread, (enum kconc_mark_kind)node->fences_from);
	if (node->operation == DO_START_GRACE) {
		machine->awaited[thread] = machine->domain[node->domain].begun;
		machine->domain[node->domain].grace_time = memory->clock;
	}
	mark_sections(machine, thread);
	machine->at[thread] = machine->edge[move->edge].next;
	machine->waiting &= ~(1u << thread);
}

static void wake_readers(struct machine *machine, const struct kconc_version *version)
{
	int location = location_of(machine, &version->piece);

	for (int thread = 0; machine->waiting >> thread; thread++)
		if ((machine->waiting >> thread & 1) && thread != version->thread &&
		    node_of(machine, thread)->location == location &&
		    !(locations_held(machine, thread) >> location & 1))
			machine->woken |= 1u << thread;
}

void machine_take(struct machine *machine, const struct machine_move *move)
{
	struct kconc_memory *memory = &machine->memory;
	struct kconc_access early = access_to(machine, move->thread, move->location);
	uint32_t known = memory->version_count;

	early.tag = move->tag;
	switch (move->kind) {
	case MOVE_STEP: take_step(machine, move); break;
	case MOVE_COMMIT: kconc_memory_commit(memory, move->thread, move->tag); break;
	case MOVE_EARLY:
		memory->broke_early |= !kconc_memory_store_early(memory, &early, move->value);
		break;
	default: machine->waiting |= 1u << move->thread;
	}
	if (move->kind == MOVE_STEP || move->kind == MOVE_WAIT)
		machine->woken &= ~(1u << move->thread);
	for (; known < memory->version_count; known++)
		wake_readers(machine, &memory->versions[known]);
}
