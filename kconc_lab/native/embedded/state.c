/* Saving and restoring a state. */
#include "state.h"

#include <string.h>

struct cursor {
	char *at;
	bool saving;
};

static void copy(struct cursor *cursor, void *field, size_t size)
{
	memcpy(cursor->saving ? cursor->at : field, cursor->saving ? field : cursor->at, size);
	cursor->at += size;
}

#define COPY(field) copy(&cursor, &(field), sizeof(field))
#define COPY_FIRST(array, count) copy(&cursor, array, (size_t)(count) * sizeof((array)[0]))

/* Only the parts in use are copied, each count before its array. */
static char *transfer(struct machine *machine, struct cursor cursor)
{
	struct kconc_memory *memory = &machine->memory;

	COPY(memory->clock);
	COPY(memory->broke_early);
	COPY(memory->buckets);
	COPY(memory->version_count);
	COPY_FIRST(memory->versions, memory->version_count);
	for (int thread = 0; thread < machine->threads; thread++) {
		struct kconc_view *view = &memory->views[thread];

		copy(&cursor, view, offsetof(struct kconc_view, held));
		COPY_FIRST(view->held, view->held_count);
		COPY_FIRST(view->early, view->early_count);
	}
	COPY_FIRST(machine->words, machine->locations);
	COPY_FIRST(machine->at, machine->threads);
	COPY_FIRST(machine->awaited, machine->threads);
	COPY(machine->open);
	COPY(machine->outlived);
	COPY_FIRST(machine->closed_at, machine->sections);
	COPY(machine->domain);
	COPY_FIRST(machine->read_time, machine->actions);
	COPY(machine->waiting);
	COPY(machine->woken);
	return cursor.at;
}

size_t state_save(struct machine *machine, char *snapshot)
{
	return (size_t)(transfer(machine, (struct cursor){snapshot, true}) - snapshot);
}

void state_restore(struct machine *machine, char *snapshot)
{
	transfer(machine, (struct cursor){snapshot, false});
}

char *state_push(struct machine *machine)
{
	char *snapshot = machine->top;

	machine->top += state_save(machine, snapshot);
	return snapshot;
}

void state_pop(struct machine *machine, char *snapshot)
{
	state_restore(machine, snapshot);
	machine->top = snapshot;
}
