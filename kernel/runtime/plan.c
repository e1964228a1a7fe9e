// SPDX-License-Identifier: MIT
/* The schedule's directives, found by site. */
#include <linux/hash.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "runtime.h"

#define BUCKET_BITS 10

/* Links are indices plus one. Each chain is in the schedule's order. */
static u16 buckets[1 << BUCKET_BITS];
static struct {
	u16 next;
	u32 arrivals;
	u32 held_tag;
} states[KCONC_MAX_DIRECTIVES];
static u32 count;
static u32 first_open_switch;

static u32 index_of(const struct kconc_directive *directive)
{
	return directive - kconc_window->directives;
}

static bool is_switch(const struct kconc_directive *directive)
{
	return directive->action == KCONC_SWITCH_BEFORE || directive->action == KCONC_SWITCH_AFTER;
}

void kconc_plan_load(void)
{
	count = min_t(u32, kconc_window->request.directive_count, KCONC_MAX_DIRECTIVES);
	first_open_switch = 0;
	kconc_window->reply.chosen_count = kconc_window->reply.unmade_choices = 0;
	memset(buckets, 0, sizeof(buckets));
	for (u32 index = count; index--;) {
		u16 *bucket = &buckets[hash_32(kconc_window->directives[index].site, BUCKET_BITS)];

		states[index].next = *bucket;
		states[index].arrivals = 0;
		states[index].held_tag = KCONC_NO_TAG;
		*bucket = index + 1;
	}
}

/* False for most sites, which then need no search. */
bool kconc_plan_may_name(u32 site)
{
	return unlikely(buckets[hash_32(site, BUCKET_BITS)]);
}

void kconc_plan_arrive(int thread, u32 site)
{
	for (u32 link = buckets[hash_32(site, BUCKET_BITS)]; link; link = states[link - 1].next) {
		const struct kconc_directive *directive = &kconc_window->directives[link - 1];

		if (directive->site == site && directive->thread == thread)
			states[link - 1].arrivals++;
	}
}

static bool is_due(const struct kconc_directive *directive, int thread)
{
	u32 index = index_of(directive);

	if (directive->action >= KCONC_DISABLE)
		return true;
	if (directive->thread != thread || (is_switch(directive) && index < first_open_switch))
		return false;
	return !directive->occurrence || directive->occurrence == states[index].arrivals;
}

static noinline struct kconc_directive *first_due(u32 link, int thread, u32 site,
						  enum kconc_action action)
{
	for (; link; link = states[link - 1].next) {
		struct kconc_directive *directive = &kconc_window->directives[link - 1];

		if (directive->site == site && directive->action == action &&
		    is_due(directive, thread))
			return directive;
	}
	return NULL;
}

/* The next directive with this action for the site at which @thread last arrived. */
struct kconc_directive *kconc_plan_due(int thread, u32 site, enum kconc_action action,
				       const struct kconc_directive *previous)
{
	u32 link = previous ? states[index_of(previous)].next : buckets[hash_32(site, BUCKET_BITS)];

	return unlikely(link) ? first_due(link, thread, site, action) : NULL;
}

void kconc_plan_take_switch(struct kconc_directive *directive)
{
	directive->enforced = true;
	first_open_switch = index_of(directive) + 1;
}

/* The thread that the next switch expects to be running, or -1. */
int kconc_plan_next_switcher(void)
{
	for (u32 index = first_open_switch; index < count; index++)
		if (is_switch(&kconc_window->directives[index]))
			return kconc_window->directives[index].thread;
	return -1;
}

/* Write down a policy's switch: before the site of @choice, or else at the thread's end. */
bool kconc_plan_record(int thread, const struct kconc_directive *choice, int to)
{
	struct kconc_reply *reply = &kconc_window->reply;
	u32 index = count + reply->chosen_count;

	if (index >= KCONC_MAX_DIRECTIVES) {
		reply->unmade_choices++;
		return false;
	}
	kconc_window->directives[index] = (struct kconc_directive){
		.site = choice ? choice->site : KCONC_NO_SITE,
		.occurrence = choice ? states[index_of(choice)].arrivals : 1,
		.action = choice ? KCONC_SWITCH_BEFORE : KCONC_SWITCH_AFTER,
		.thread = thread, .argument = to,
	};
	reply->chosen_count++;
	return true;
}

void kconc_plan_note_hold(struct kconc_directive *hold, u32 tag)
{
	hold->enforced = true;
	states[index_of(hold)].held_tag = tag;
}

void kconc_plan_commit(struct kconc_directive *commit)
{
	u32 hold = commit->argument;

	if (hold < count && states[hold].held_tag != KCONC_NO_TAG)
		commit->enforced |= kconc_memory_commit(&kconc_memory,
							kconc_window->directives[hold].thread,
							states[hold].held_tag);
}
