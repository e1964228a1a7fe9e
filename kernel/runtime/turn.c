// SPDX-License-Identifier: MIT
/* Whose turn it is, and handing it over. */
#include <linux/atomic.h>
#include <linux/irqflags.h>
#include <linux/ktime.h>
#include <linux/panic.h>
#include <linux/rcupdate.h>
#include <asm/apic.h>
#include <asm/hardirq.h>
#include <asm/irq_vectors.h>

#include "runtime.h"

/* The timer and devices are in this class of interrupt or below it. IPIs are above. */
#define TICK_PRIORITY	(LOCAL_TIMER_VECTOR & 0xf0)
#define USUAL_PRIORITY	0x10

#define GRACE_WAIT_NS	(NSEC_PER_SEC / 2)

struct kconc_thread kconc_threads[KCONC_MAX_THREADS];
enum kconc_driver kconc_driver;

/* Until then, threads that have not started leave the turn to one that sleeps. */
static u64 grace_deadline;

/* A tick would run softirqs and barriers at a different place in every run. */
void kconc_hold_ticks(bool hold)
{
	apic_write(APIC_TASKPRI, hold ? TICK_PRIORITY : USUAL_PRIORITY);
}

void kconc_turn_reset(void)
{
	kconc_driver = kconc_window->request.driver;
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

/* A woken thread counts before it is back on its CPU, or the answer would depend on timing. */
bool kconc_can_run(u32 id)
{
	const struct kconc_thread *thread;
	unsigned int state;

	if (id >= kconc_window->request.thread_count)
		return false;
	thread = &kconc_threads[id];
	if (READ_ONCE(thread->state) != KCONC_THREAD_ASLEEP)
		return thread->state == KCONC_THREAD_READY;
	state = READ_ONCE(thread->task->__state);
	return state == TASK_RUNNING || state == TASK_WAKING;
}

static int successor(const struct kconc_thread *thread, enum kconc_switch_reason reason)
{
	const struct kconc_request *request = &kconc_window->request;
	int expected = kconc_plan_next_switcher();
	u32 start = 0;

	if (kconc_is_debugged())
		return kconc_debugger_ask(thread, KCONC_ASK_SUCCESSOR, reason);
	/* Go round, or two spinners could keep the turn from the thread they wait for. */
	if (reason == KCONC_SPUN) {
		while (start < request->thread_count && request->order[start] != thread->id)
			start++;
	} else if (expected != thread->id && kconc_can_run(expected)) {
		return expected;
	}
	for (u32 step = 0; step < request->thread_count; step++) {
		int id = request->order[(start + step) % request->thread_count];

		if (id != thread->id && kconc_can_run(id))
			return id;
	}
	return KCONC_NOBODY;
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
	int to = successor(thread, reason);

	if (kconc_parallel)
		return;
	if (reason == KCONC_FINISHED && to != KCONC_NOBODY)
		kconc_policy_note_end(thread, to);
	if (reason == KCONC_SLEPT && keeps_turn_asleep(thread)) {
		WRITE_ONCE(grace_deadline, ktime_get_mono_fast_ns() + GRACE_WAIT_NS);
		to = KCONC_NOBODY;
	}
	if (reason == KCONC_FINISHED)
		kconc_for_each_due(directive, thread, KCONC_NO_SITE, KCONC_SWITCH_AFTER)
			if (kconc_can_run(directive->argument)) {
				kconc_plan_take_switch(directive);
				to = directive->argument;
				break;
			}
	if (to != KCONC_NOBODY)
		trace_switch(thread, to, reason);
	pass_turn(thread, to);
}

noinline void kconc_take_switches(struct kconc_thread *thread, u32 site, enum kconc_action action)
{
	if (kconc_is_debugged())
		kconc_debugger_offer_switch(thread, action == KCONC_SWITCH_AFTER ? KCONC_ASK_AFTER :
					    KCONC_ASK_BEFORE, site);
	kconc_for_each_due(directive, thread, site, action) {
		if (!kconc_can_run(directive->argument))
			continue;
		kconc_plan_take_switch(directive);
		if (directive->argument != thread->id)
			kconc_park(thread, directive->argument, KCONC_PLANNED);
	}
}

/* Every barrier in the kernel is a callback, so nothing has been ordered since the access. */
void kconc_finish_access(struct kconc_thread *thread)
{
	for (int index = 0; index < ARRAY_SIZE(thread->passed) && thread->passed[index]; index++) {
		if (kconc_plan_may_name(thread->passed[index]) || kconc_is_debugged())
			kconc_take_switches(thread, thread->passed[index], KCONC_SWITCH_AFTER);
		thread->passed[index] = KCONC_NO_SITE;
	}
}

/* The thread waits for another, or for a store that a real CPU would have shown it by now. */
noinline void kconc_spun(struct kconc_thread *thread)
{
	int to = successor(thread, KCONC_SPUN);

	thread->relaxes = thread->repeats = thread->loads = 0;
	kconc_memory_barrier(&kconc_memory, thread->id, KCONC_MB);
	if (to == KCONC_NOBODY || kconc_parallel)
		kconc_hold_ticks(false);
	else if (kconc_is_stepping())
		kconc_step_stop(thread, KCONC_AT_SPIN, thread->last_site);
	else
		kconc_park(thread, to, KCONC_SPUN);
}
