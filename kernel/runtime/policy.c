// SPDX-License-Identifier: MIT
/* Scheduling that decides as the run goes. kconc_lab/core/policy.py describes each kind. */
#include <linux/ktime.h>

#include "runtime.h"

/* The others may be waiting for a lock that the delayed thread holds. */
#define MAX_DELAY_NS	NSEC_PER_MSEC

bool kconc_parallel;

static struct kconc_policy policy;
static u32 visits;
static u8 ranking[KCONC_MAX_THREADS];
static atomic_t unready;

/* Each thread draws from a sequence of its own, since parallel ones share no state. */
static struct {
	u64 seed;
	bool delayed;
} ____cacheline_aligned players[KCONC_MAX_THREADS];

void kconc_policy_reset(void)
{
	const struct kconc_request *request = &kconc_window->request;

	policy = request->policy;
	kconc_parallel = policy.kind == KCONC_PARALLEL;
	visits = 0;
	atomic_set(&unready, request->thread_count);
	for (int id = 0; id < KCONC_MAX_THREADS; id++) {
		ranking[id] = request->order[id];
		players[id].seed = (u64)policy.seed * KCONC_MAX_THREADS + id;
		players[id].delayed = false;
	}
}

/* SplitMix64. */
static u32 draw(const struct kconc_thread *thread)
{
	u64 bits = players[thread->id].seed += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits >> 32;
}

static bool happens(const struct kconc_thread *thread, u32 odds)
{
	return draw(thread) % KCONC_CERTAIN < odds;
}

static int random_other(const struct kconc_thread *thread)
{
	int others[KCONC_MAX_THREADS], count = 0;

	for (int id = 0; id < KCONC_MAX_THREADS; id++)
		if (id != thread->id && kconc_can_run(id))
			others[count++] = id;
	return count ? others[draw(thread) % count] : thread->id;
}

static int first_in_rank(const struct kconc_thread *thread)
{
	u32 count = min_t(u32, kconc_window->request.thread_count, KCONC_MAX_THREADS);
	bool drops = false;

	visits++;
	for (int index = 0; index < KCONC_MAX_DROPS; index++)
		drops |= policy.drops[index] == visits;
	for (u32 rank = 0; drops && rank + 1 < count; rank++)
		if (ranking[rank] == thread->id)
			swap(ranking[rank], ranking[rank + 1]);
	for (u32 rank = 0; rank < count; rank++)
		if (kconc_can_run(ranking[rank]))
			return ranking[rank];
	return thread->id;
}

void kconc_policy_choose(struct kconc_thread *thread, const struct kconc_directive *choice)
{
	int to = thread->id;

	if (policy.kind == KCONC_PRIORITIES)
		to = first_in_rank(thread);
	else if (happens(thread, choice->argument))
		to = random_other(thread);
	if (to != thread->id && kconc_plan_record(thread->id, choice, to))
		kconc_park(thread, to, KCONC_PLANNED);
}

/* With two threads there is no choice. With more, a replay might make another. */
void kconc_policy_note_end(const struct kconc_thread *thread, int to)
{
	if (policy.kind != KCONC_NO_POLICY && kconc_window->request.thread_count > 2)
		kconc_plan_record(thread->id, NULL, to);
}

/* They meet once more after the supervisor, whose CPU may have had one of the host's cores. */
void kconc_parallel_start(struct kconc_thread *thread)
{
	if (!thread->started) {
		while (smp_load_acquire(&kconc_window->turn) == KCONC_NOT_STARTED)
			cpu_relax();
		atomic_dec(&unready);
		while (atomic_read(&unready))
			barrier();
	}
	thread->started = true;
	kconc_hold_ticks(false);
}

static bool others_advance(const struct kconc_thread *thread)
{
	for (int id = 0; id < KCONC_MAX_THREADS; id++)
		if (id != thread->id && kconc_can_run(id) && !READ_ONCE(players[id].delayed))
			return true;
	return false;
}

void kconc_parallel_delay(const struct kconc_thread *thread)
{
	const u32 *events = &kconc_window->reply.event_count;
	u32 until;
	u64 deadline;

	if (!happens(thread, policy.odds))
		return;
	until = READ_ONCE(*events) + 1 + draw(thread) % max(policy.longest, 1U);
	deadline = ktime_get_mono_fast_ns() + MAX_DELAY_NS;
	WRITE_ONCE(players[thread->id].delayed, true);
	while (READ_ONCE(*events) < until && others_advance(thread) &&
	       ktime_get_mono_fast_ns() < deadline)
		barrier();
	WRITE_ONCE(players[thread->id].delayed, false);
}
