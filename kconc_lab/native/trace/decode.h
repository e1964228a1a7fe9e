/* Turning the guest's events into columns. cffi reads this file too. */
#ifndef KCONC_TRACE_DECODE_H
#define KCONC_TRACE_DECODE_H

#include <stddef.h>
#include <stdint.h>

#include "abi/run.h"

/* Each points to room for one value an event. */
struct trace_columns {
	int8_t *thread;
	int8_t *kind;
	int8_t *order;
	int8_t *reason;	/* of a switch, or -1 */
	uint16_t *flags;
	uint32_t *site;
	uint32_t *occurrence;
	uint32_t *size;
	int32_t *store;
	int32_t *address_source;	/* as @store, a row or -1 */
	int32_t *data_source;
	int32_t *control_source;
	uint64_t *address;
	uint64_t *value;
	uint64_t *other;
};

enum trace_error {
	TRACE_OK,
	TRACE_NO_MEMORY,
	TRACE_BAD_EVENT
};

/* The events are not trusted. On TRACE_BAD_EVENT, *bad is the first bad one's index. */
enum trace_error trace_decode(const struct kconc_event *events, size_t count, unsigned int threads,
			      const struct trace_columns *columns, size_t *bad);

#endif
