/*
 * Telling whether a state like this one has been seen.
 *
 * Times are not hashed as they are. A thread's times are only ever compared with its landmarks:
 * the stores that one of its loads may yet pass over, and those that it has made early. Stores to
 * come are later than all of them. So a time is known by the landmarks that it has reached.
 */
#include "state.h"

struct landmarks {
	int count;
	uint32_t time[KCONC_HISTORY_WORDS + KCONC_MAX_EARLY];
	uint64_t name[KCONC_HISTORY_WORDS + KCONC_MAX_EARLY];
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93u;
	return (hash ^ hash >> 29) + 1;
}

static void add_landmark(struct landmarks *landmarks, uint32_t time, uint64_t name)
{
	landmarks->time[landmarks->count] = time;
	landmarks->name[landmarks->count++] = name;
}

static uint64_t reached_by(const struct landmarks *landmarks, uint32_t time)
{
	uint64_t sum = 0;

	for (int index = 0; index < landmarks->count; index++)
		if (landmarks->time[index] <= time)
			sum += landmarks->name[index];
	return sum;
}

/* The window that all the thread's later loads will have, at the least. */
static uint32_t coming_window(struct machine *machine, int thread)
{
	const struct machine_node *node = node_of(machine, thread);
	struct kconc_access update;
	struct kconc_read read;
	uint64_t value = 0;

	if (node->operation != DO_UPDATE || !node->acquires)
		return machine->memory.views[thread].window;
	update = access_at(machine, thread, KCONC_RELAXED);
	read = look_at(machine, &update, 0, &value);
	/* A lock that is taken must wait for an unlock that is still to come. */
	return node->in_lock && value ? machine->memory.clock : read.time;
}

/* When the thread first stored early to each location. Its loads on the way read from before. */
static uint32_t horizon(const struct machine *machine, int thread, int location)
{
	const struct kconc_view *view = &machine->memory.views[thread];

	for (uint32_t index = 0; index < view->early_count; index++)
		if (location_of(machine, &view->early[index].piece) == location)
			return view->early[index].time;
	return UINT32_MAX;
}

/*
 * List the versions that the thread can read, newest first at each location, and name each.
 * The ones that it can pass over become landmarks.
 */
static bool survey(struct machine *machine, int thread, struct landmarks *landmarks,
		   struct landmarks *sources)
{
	const struct kconc_memory *memory = &machine->memory;
	const struct machine_node *node = node_of(machine, thread);
	bool owes = memory->views[thread].early_count;
	uint64_t old = node->loads_ahead, wanted;
	uint8_t ages[MACHINE_LOCATIONS] = {0};
	uint32_t window;

	if (machine->waiting >> thread & 1)
		old = node->loads_passing;
	if (!old && !owes)
		return false;
	window = coming_window(machine, thread);
	wanted = node->reads_ahead & ~locations_held(machine, thread);
	for (uint32_t index = memory->version_count; wanted && index--;) {
		const struct kconc_version *version = &memory->versions[index];
		int location = location_of(machine, &version->piece);
		bool is_own = version->thread == thread;
		uint64_t name;

		if (!(wanted >> location & 1))
			continue;
		name = mix((uint64_t)location << 8 | ages[location]++,
			   version->piece.beneath << 32);
		if (owes && version->time >= horizon(machine, thread, location)) {
			add_landmark(landmarks, version->time, name);
		} else if ((old >> location & 1) && version->time > window &&
			   !(version->seen_by >> thread & 1)) {
			add_landmark(landmarks, version->time, name);
		} else {
			wanted &= ~bit_at(location);
			name = mix(2, (uint64_t)location);
		}
		add_landmark(sources, is_own ? version->piece.after : version->time, name);
	}
	return landmarks->count || owes;
}

static uint64_t hash_marks(const struct kconc_view *view, const struct landmarks *landmarks)
{
	uint64_t hash = 0;

	for (int kind = 0; kind < KCONC_MARK_COUNT; kind++)
		hash = mix(mix(hash, reached_by(landmarks, view->marks[kind].read)),
			   reached_by(landmarks, view->marks[kind].written));
	return hash;
}

static uint64_t hash_times(struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];
	const struct machine_node *node = node_of(machine, thread);
	struct landmarks landmarks, sources;
	uint64_t hash;

	landmarks.count = sources.count = 0;
	if (!survey(machine, thread, &landmarks, &sources))
		return 0;
	for (uint32_t index = 0; index < view->early_count; index++) {
		const struct kconc_version *early = &view->early[index];
		uint64_t name = mix(early->piece.value << 32 | early->piece.tag,
				    (uint64_t)location_of(machine, &early->piece) << 56);

		add_landmark(&landmarks, early->time, name);
	}
	hash = reached_by(&landmarks, UINT32_MAX);
	for (int domain = 0; node->section_ahead && domain < MACHINE_DOMAINS; domain++)
		hash = mix(hash, reached_by(&landmarks, machine->domain[domain].grace_time));
	if (!node->order_ahead && !view->early_count)
		return hash;
	for (int index = 0; index < sources.count; index++) {
		uint64_t reached = reached_by(&landmarks, sources.time[index]);

		hash += reached ? mix(sources.name[index], reached) : 0;
	}
	hash = mix(hash, reached_by(&landmarks, view->returned));
	for (const int *read = &machine->member[node->carried]; *read != MACHINE_NONE; read++)
		hash = mix(hash, reached_by(&landmarks, machine->read_time[*read]));
	for (uint32_t index = 0; index < view->held_count; index++)
		hash = mix(hash, reached_by(&landmarks, view->held[index].after));
	if (node->mark_ahead || view->early_count)
		hash = mix(hash, hash_marks(view, &landmarks));
	else if (node->lock_ahead)
		hash = mix(mix(hash, reached_by(&landmarks, view->marks[KCONC_SO_FAR].read)),
			   reached_by(&landmarks, view->marks[KCONC_AT_UNLOCK].read));
	for (uint32_t index = 0; index < view->early_count; index++)
		hash = mix(hash, reached_by(&landmarks, view->early[index].time));
	if (view->early_count)
		hash = mix(mix(hash, reached_by(&landmarks, view->window)),
			   reached_by(&landmarks, view->floor));
	return hash;
}

static uint64_t held_before(const struct kconc_view *view, uint32_t number)
{
	uint32_t count = 0;

	while (count < view->held_count && view->held[count].number < number)
		count++;
	return count;
}

static uint64_t hash_buffer(const struct machine *machine, int thread)
{
	const struct kconc_view *view = &machine->memory.views[thread];
	uint64_t hash = 0, marks = 0;

	for (const struct kconc_piece *piece = view->held; piece < view->held + view->held_count;
	     piece++) {
		hash = mix(hash, piece->value << 32 | piece->tag << 16 |
					 (uint64_t)location_of(machine, piece) << 8 |
					 held_before(view, piece->follows));
		hash = mix(hash, sections_behind(machine, thread, piece->tag));
	}
	for (int kind = 0; view->held_count && kind < KCONC_MARK_COUNT; kind++)
		marks = marks * (KCONC_BUFFER_WORDS + 1) +
			held_before(view, view->marks[kind].stores);
	return hash ^ marks;
}

uint64_t state_fingerprint(struct machine *machine)
{
	uint64_t unsettled = sections_unsettled(machine);
	uint64_t hash = mix(mix(1, machine->open & unsettled), machine->outlived & unsettled);

	hash = mix(hash, (uint64_t)machine->waiting << 32 | machine->woken);
	for (int domain = 0; unsettled && domain < MACHINE_DOMAINS; domain++)
		hash = mix(hash, machine->domain[domain].begun & unsettled);
	for (int location = 0; location < machine->locations; location++)
		hash = mix(hash, machine->words[location]);
	for (int thread = 0; thread < machine->threads; thread++) {
		hash = mix(hash, (uint64_t)machine->at[thread]);
		hash = mix(hash, machine->awaited[thread] & unsettled);
		hash = mix(hash, hash_buffer(machine, thread));
		hash = mix(hash, hash_times(machine, thread));
	}
	return hash ? hash : 1;
}
