/* Happens-before: program order, which is implicit, with rf, co and fr. */
#ifndef KCONC_TRACE_ORDER_H
#define KCONC_TRACE_ORDER_H

#include "accesses.h"

/*
 * Add the edges among some events, which @rows lists in the order that memory saw them. Each
 * follows the last write to its bytes, and a write follows the reads of what it replaces.
 * Returns false if memory ran out.
 */
bool order_by_memory(const struct accesses *events, const int32_t *rows, size_t count,
		     struct pairs *edges);

/*
 * Sort @count nodes, which are numbered in the order of execution, so that program order and
 * @edges hold. A thread goes on for as long as it can. @edges must be sorted by their second
 * ends. Returns how many it put in @sequence: too few if there is a cycle.
 */
size_t order_sort(const int8_t *thread, size_t count, const struct pair *edges, size_t edge_count,
		  int32_t *sequence);

#endif
