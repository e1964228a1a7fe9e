// SPDX-License-Identifier: MIT
/* What a run set going that takes no turns, and what its system calls returned. */
#include <linux/export.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/netdevice.h>
#include <linux/workqueue.h>

#include "runtime.h"

static const struct task_struct *setup_task;
/* What was started may outlive its run, so only loading another scenario clears this. */
static bool has_started_any;

void kconc_unraced_reset(void)
{
	setup_task = current;
	kconc_window->deferred_count = 0;
	if (has_started_any)
		kconc_memory.unseen_time = U32_MAX;
	for (int id = 0; id < KCONC_MAX_THREADS; id++)
		kconc_window->syscalls[id].count = 0;
}

/* The object may be a bug's stray pointer, and that fault must stay its caller's. */
#define function_in(type, member, object) \
	(kconc_is_memory(object, sizeof(type)) ? (const void *)((const type *)(object))->member : NULL)

static const void *function_of(enum kconc_deferred what, const void *object)
{
	switch (what) {
	case KCONC_DEFERS_FUNCTION:
		return object;
	case KCONC_DEFERS_WORK:
		return function_in(struct work_struct, func, object);
	case KCONC_DEFERS_KTHREAD_WORK:
		return function_in(struct kthread_work, func, object);
	case KCONC_DEFERS_TIMER:
		return function_in(struct timer_list, function, object);
	case KCONC_DEFERS_HRTIMER:
		return function_in(struct hrtimer, function, object);
	case KCONC_DEFERS_TASKLET:
		return function_in(struct tasklet_struct, func, object);
	case KCONC_DEFERS_IRQ_WORK:
		return function_in(struct irq_work, func, object);
	case KCONC_DEFERS_NAPI:
		return function_in(struct napi_struct, poll, object);
	case KCONC_DEFERS_TASK:
		break;
	}
	return NULL;
}

static const void *kthread_function(const struct task_struct *wanted)
{
	const void *function = NULL;
	struct task_struct *task;

	rcu_read_lock();
	for_each_process(task)
		if (task == wanted)
			function = kthread_func(task);
	rcu_read_unlock();
	return function;
}

static void list_deferred(enum kconc_deferred what, const void *object)
{
	u32 count = READ_ONCE(kconc_window->deferred_count);
	const void *function = what == KCONC_DEFERS_TASK ? kthread_function(object) :
							   function_of(what, object);

	/* It may pass on any store that it sees. A new thread is woken first, and RCU orders its own. */
	if (what != KCONC_DEFERS_FUNCTION) {
		has_started_any = true;
		kconc_memory.unseen_time = U32_MAX;
	}
	if (!function || count >= KCONC_MAX_DEFERRED)
		return;
	for (u32 index = 0; index < count; index++)
		if (kconc_window->deferred[index] == (unsigned long)function)
			return;
	kconc_window->deferred[count] = (unsigned long)function;
	WRITE_ONCE(kconc_window->deferred_count, count + 1);
}

void __kconc_defer(enum kconc_deferred what, const void *object)
{
	struct kconc_thread *thread = kconc_enter();

	if (thread) {
		if (!in_hardirq())
			list_deferred(what, object);
		kconc_leave(thread);
	} else if (current == setup_task && in_task() && kconc_window->reply.phase == KCONC_SETUP) {
		list_deferred(what, object);
	}
}
EXPORT_SYMBOL(__kconc_defer);

static void list_syscall(struct kconc_syscalls *made, long number, long result)
{
	if (made->count >= KCONC_MAX_SYSCALLS)
		return;
	for (u32 index = 0; index < made->count; index++)
		if (made->calls[index].number == number && made->calls[index].result == result)
			return;
	made->calls[made->count++] = (struct kconc_syscall){ number, result };
}

void __kconc_syscall_exit(long number, long result)
{
	struct kconc_thread *thread = number == KCONC_SYSCALL ? NULL : kconc_enter();

	if (!thread)
		return;
	list_syscall(&kconc_window->syscalls[thread->id], number, result);
	/* User memory and its clocks are out of our sight. */
	kconc_progress++;
	kconc_leave(thread);
}
