// SPDX-License-Identifier: MIT
/* The raced threads, and what drives them. */
#include <linux/export.h>
#include <asm/apic.h>
#include <asm/irq_vectors.h>

#include "runtime.h"

/* The timer and devices are in this class of interrupt or below it. IPIs are above. */
#define TICK_PRIORITY	(LOCAL_TIMER_VECTOR & 0xf0)
#define USUAL_PRIORITY	0x10

struct kconc_thread kconc_threads[KCONC_MAX_THREADS];
struct kconc_turns kconc_turns;
enum kconc_driver kconc_driver;
DEFINE_PER_CPU(struct kconc_thread *, kconc_this_thread);
DEFINE_PER_CPU(struct kconc_times, __kconc_times);
EXPORT_PER_CPU_SYMBOL(__kconc_times);
DEFINE_PER_CPU(unsigned long, __kconc_cpu_offset);
EXPORT_PER_CPU_SYMBOL(__kconc_cpu_offset);

/* A tick would run softirqs and barriers at a different place in every run. */
void kconc_hold_ticks(bool hold)
{
	apic_write(APIC_TASKPRI, hold ? TICK_PRIORITY : USUAL_PRIORITY);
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

unsigned int kconc_runnable(void)
{
	unsigned int threads = 0;

	for (int id = 0; id < KCONC_MAX_THREADS; id++)
		threads |= kconc_can_run(id) << id;
	return threads;
}
