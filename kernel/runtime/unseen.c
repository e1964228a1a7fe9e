// SPDX-License-Identifier: MIT
/* Accesses that have no callback. The gate says only that there were some. */
#include "runtime.h"

/* Such a store is in memory already, so call this before any switch. */
void kconc_note_unseen_store(struct kconc_thread *thread)
{
	if (!thread->gate.advanced || thread->gate.closed)
		return;
	thread->gate.advanced = 0;
	thread->advanced = true;
	/* A lock call writes only its lock. */
	if (thread->locking)
		return;
	kconc_memory_unseen_store(&kconc_memory, thread->id);
	if (!thread->gate.unseen)
		kconc_trace_untraced(thread, KCONC_UNSEEN, KCONC_NO_SITE, KCONC_PLAIN);
}

/* Untraced code may have read a pointer, or a location that must not then go back in time. */
void kconc_note_unseen_load(struct kconc_thread *thread)
{
	if (!thread->gate.unseen || thread->gate.closed)
		return;
	thread->gate.unseen = 0;
	kconc_memory_unseen_load(&kconc_memory, thread->id, !thread->locking);
	if (!thread->locking)
		kconc_trace_untraced(thread, KCONC_UNSEEN, KCONC_NO_SITE, KCONC_RMB);
}

/* A thread uses its own stack with no callback. Returns whether this address is on one. */
bool kconc_note_shared_stack(struct kconc_thread *thread, const void *address)
{
	const struct kconc_thread *owner = kconc_stack_owner(address);

	if (likely(!owner))
		return false;
	kconc_memory_unseen_store(&kconc_memory, owner->id);
	/* The access comes next, and may be a store that the owner will read. */
	per_cpu(__kconc_times.stack, task_cpu(owner->task)) = kconc_timed(kconc_memory.clock + 1, 0);
	kconc_trace_untraced(thread, KCONC_UNSEEN, KCONC_NO_SITE, KCONC_PLAIN);
	return true;
}
