#include "decode.h"

#include "abi/site.h"
#include "abi/window.h"
#include "tally.h"

static bool is_valid(const struct kconc_event *event, size_t index, unsigned int threads)
{
	if (event->kind == KCONC_SWITCH && (event->value >= threads || event->other > KCONC_WOKE))
		return false;
	if (event->kind == KCONC_COMMIT && event->store < 0)
		return false;
	return event->thread < threads && event->kind < KCONC_KIND_COUNT &&
	       event->order < KCONC_ORDER_COUNT && event->store >= -1 &&
	       (int64_t)event->store < (int64_t)index;
}

/* Whether a schedule can name the event. The guest counts just these too. */
static bool is_point(const struct kconc_event *event)
{
	if (event->kind == KCONC_BARRIER && (event->flags & KCONC_EVENT_ADDED))
		return false;
	return event->kind == KCONC_END ||
	       (event->kind < KCONC_ALLOC && !(event->flags & KCONC_EVENT_UNTRACED));
}

static void copy_event(const struct kconc_event *event, const struct trace_columns *columns,
		       size_t index)
{
	bool is_switch = event->kind == KCONC_SWITCH;

	columns->thread[index] = (int8_t)event->thread;
	columns->kind[index] = (int8_t)event->kind;
	columns->order[index] = (int8_t)event->order;
	columns->reason[index] = is_switch ? (int8_t)event->other : -1;
	columns->flags[index] = event->flags;
	columns->site[index] = event->site;
	columns->size[index] = event->size;
	columns->store[index] = event->store;
	columns->address[index] = event->address;
	columns->value[index] = event->value;
	columns->other[index] = is_switch ? 0 : event->other;
}

enum trace_error trace_decode(const struct kconc_event *events, size_t count, unsigned int threads,
			      const struct trace_columns *columns, size_t *bad)
{
	enum trace_error error = TRACE_OK;
	struct tally tally;

	if (!tally_init(&tally, 1024))
		return TRACE_NO_MEMORY;
	for (size_t index = 0; index < count && !error; index++) {
		/* Copied, so that the guest cannot change it between check and use. */
		struct kconc_event event = events[index];
		uint32_t occurrence = 0;

		if (!is_valid(&event, index, threads)) {
			*bad = index;
			error = TRACE_BAD_EVENT;
		} else if (is_point(&event)) {
			occurrence = tally_add(&tally, (uint64_t)event.thread << 32 | event.site);
			error = occurrence ? TRACE_OK : TRACE_NO_MEMORY;
		}
		copy_event(&event, columns, index);
		columns->occurrence[index] = occurrence;
	}
	tally_deinit(&tally);
	return error;
}
