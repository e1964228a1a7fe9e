// SPDX-License-Identifier: MIT
/* Whose turn it is, and handing it over. */
#include <linux/atomic.h>
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/panic.h>
#include <linux/rcupdate.h>
#include <asm/hardirq.h>

#include "runtime.h"

#define GRACE_WAIT_NS	(NSEC_PER_SEC / 2)

/* Until then, threads that have not started leave the turn to one that sleeps. */
static u64 grace_deadline;

void kconc_turn_reset(void)
{
	const struct kconc_request *request = &kconc_window->request;

	kconc_turns_init(&kconc_turns, kconc_window->directives, request->directive_count,
			 request->order, request->thread_count, &request->policy);
	kconc_driver = request->driver;
	kconc_window->turn = KCONC_NOT_STARTED;
	grace_deadline = 0;
}

static void pass_turn(const struct kconc_thread *thread, int to)
{
	if (kconc_is_debugged())
		kconc_debugger_ask(thread, KCONC_ASK_HANDOVER, to);
	else
		smp_store_release(&kconc_window->turn, to);
}

void kconc_turn_start(void)
{
	pass_turn(NULL, kconc_window->request.order[0]);
}

int kconc_successor(const struct kconc_thread *thread, enum kconc_switch_reason reason)
{
	if (kconc_is_debugged())
		return kconc_debugger_ask(thread, KCONC_ASK_SUCCESSOR, reason);
	return kconc_turns_successor(&kconc_turns, thread->id, reason, kconc_runnable());
}

static void trace_switch(struct kconc_thread *thread, int to, enum kconc_switch_reason reason)
{
	kconc_trace(thread, (struct kconc_event){
		.kind = KCONC_SWITCH, .value = to, .other = reason, .store = -1,
	});
}

/* A thread that has not started is in no read-side section, and can tell RCU so. */
static bool lets_grace_period_end(const struct kconc_thread *thread)
{
	unsigned long flags;

	if (thread->started || ktime_get_mono_fast_ns() >= READ_ONCE(grace_deadline))
		return false;
	local_irq_save(flags);
	rcu_momentary_eqs();
	local_irq_restore(flags);
	return true;
}

noinline void kconc_turn_wait(struct kconc_thread *thread)
{
	int *turn = &kconc_window->turn;

	if (kconc_parallel)
		return kconc_parallel_start(thread);
	kconc_hold_ticks(true);
	WRITE_ONCE(kconc_window->debugger.parked[thread->id], true);
	while (smp_load_acquire(turn) != thread->id) {
		if (smp_load_acquire(turn) == KCONC_NOBODY && !lets_grace_period_end(thread) &&
		    cmpxchg(turn, KCONC_NOBODY, thread->id) == KCONC_NOBODY) {
			trace_switch(thread, thread->id, KCONC_WOKE);
			pass_turn(thread, thread->id);
		}
		/* panic() waits a second for each CPU that does not take its IPI. */
		if (atomic_read(&panic_cpu) != PANIC_CPU_INVALID)
			raw_local_irq_enable();
		cpu_relax();
	}
	WRITE_ONCE(kconc_window->debugger.parked[thread->id], false);
	thread->started = true;
	thread->relaxes = thread->repeats = thread->loads = 0;
}

/* Counts the function-call IPIs that this CPU has taken. */
static u32 calls_handled(void)
{
	return READ_ONCE(this_cpu_ptr(&irq_stat)->irq_call_count);
}

noinline void kconc_park(struct kconc_thread *thread, int to, enum kconc_switch_reason reason)
{
	unsigned long flags;
	u32 calls;

	trace_switch(thread, to, reason);
	preempt_disable_notrace();
	calls = calls_handled();
	raw_local_save_flags(flags);
	/* A handler on this CPU would have to see the stores that are being swapped out. */
	if (kconc_memory.views[thread->id].held_count)
		raw_local_irq_disable();
	kconc_memory_park(&kconc_memory, thread->id);
	WRITE_ONCE(kconc_window->debugger.parked[thread->id], true);
	pass_turn(thread, to);
	kconc_turn_wait(thread);
	kconc_memory_resume(&kconc_memory, thread->id);
	raw_local_irq_restore(flags);
	/* Their handlers ran unseen, and each is a full barrier that its caller may rely on. */
	if (calls != calls_handled()) {
		kconc_memory_barrier(&kconc_memory, thread->id, KCONC_MB);
		kconc_trace_untraced(thread, KCONC_BARRIER, KCONC_NO_SITE, KCONC_MB);
	}
	preempt_enable_no_resched_notrace();
}

/*
 * Were the others to start while this one waits for a grace period, they would be over
 * before anything that it does afterwards could race with them.
 */
static bool keeps_turn_asleep(const struct kconc_thread *thread)
{
	for (u32 id = 0; id < kconc_window->request.thread_count; id++)
		if (id != thread->id && kconc_threads[id].started && kconc_can_run(id))
			return false;
	return thread->asked_for_grace;
}

/* The thread has finished or is going to sleep. Its buffer must be empty. */
void kconc_turn_give_up(struct kconc_thread *thread, enum kconc_switch_reason reason)
{
	int to;

	if (kconc_parallel)
		return;
	to = kconc_successor(thread, reason);
	if (reason == KCONC_SLEPT && keeps_turn_asleep(thread)) {
		WRITE_ONCE(grace_deadline, ktime_get_mono_fast_ns() + GRACE_WAIT_NS);
		to = KCONC_NOBODY;
	}
	if (to != KCONC_NOBODY)
		trace_switch(thread, to, reason);
	pass_turn(thread, to);
}
