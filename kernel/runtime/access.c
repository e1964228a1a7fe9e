// SPDX-License-Identifier: MIT
/* One access or barrier: what the schedule asks, what the model allows, and its event. */
#include <linux/hash.h>

#include "runtime.h"

/* After this many loads in a row that show nothing new, a thread is taken to be waiting. */
#define MAX_REPEATS 256
/* The same, for a loop too long to recognise, such as one round a system call. */
#define MAX_LOADS 50000

/* The store that each hold has caught. */
static u32 held_tags[KCONC_MAX_DIRECTIVES];

/* A barrier stands before a line, so it does not come again between the line's accesses. */
static void add_barriers(struct kconc_thread *thread, u32 site)
{
	u32 passed = site == thread->last_site ? 0 : thread->last_added;

	thread->last_site = site;
	thread->last_added = 0;
	kconc_for_each_due(barrier, thread, site, KCONC_ADD_BEFORE) {
		u32 which = BIT(barrier->occurrence % 32);

		thread->last_added |= which;
		if (passed & which)
			continue;
		if (kconc_is_stepping())
			kconc_step_before_barrier(thread, site, barrier->argument);
		barrier->enforced = true;
		kconc_memory_barrier(&kconc_memory, thread->id, barrier->argument);
		kconc_trace(thread, (struct kconc_event){
			.kind = KCONC_BARRIER, .order = barrier->argument, .site = site,
			.store = -1, .flags = KCONC_EVENT_ADDED,
		});
	}
}

static void commit_on_time(struct kconc_directive *commit)
{
	u32 hold = commit->argument;

	if (hold < kconc_turns.count && kconc_turns.directives[hold].enforced)
		commit->enforced |= kconc_memory_commit(&kconc_memory,
							kconc_turns.directives[hold].thread,
							held_tags[hold]);
}

static noinline void follow_schedule(struct kconc_thread *thread, u32 site)
{
	kconc_turns_arrive(&kconc_turns, thread->id, site);
	kconc_take_switches(thread, site, KCONC_SWITCH_BEFORE);
	if (kconc_parallel)
		kconc_parallel_delay(thread);
	kconc_for_each_due(commit, thread, site, KCONC_COMMIT_BEFORE)
		commit_on_time(commit);
	add_barriers(thread, site);
}

/* The scheduling point before a site. */
void kconc_arrive(struct kconc_thread *thread, u32 site)
{
	if (kconc_is_named(site) || kconc_is_debugged() || kconc_parallel)
		follow_schedule(thread, site);
	else
		thread->last_added = 0;
	thread->last_site = site;
	thread->asked_for_grace = false;
}

/* Untraced code may have read a pointer, or a location that must not then go back in time. */
void kconc_note_unseen(struct kconc_thread *thread)
{
	if (!thread->gate.unseen)
		return;
	thread->gate.unseen = 0;
	kconc_memory_barrier(&kconc_memory, thread->id, KCONC_RMB);
	kconc_trace_untraced(thread, KCONC_UNSEEN, KCONC_NO_SITE, KCONC_RMB);
}

static struct kconc_event describe(struct kconc_thread *thread, const struct kconc_site *site,
				   const void *address, size_t size)
{
	struct kconc_event event = {
		.kind = site->kind, .order = site->order, .site = kconc_site_id(site),
		.address = (unsigned long)address, .size = size, .store = -1,
	};

	kconc_for_each_due(directive, thread, event.site, KCONC_DISABLE) {
		directive->enforced = true;
		event.flags = KCONC_EVENT_DISABLED;
	}
	kconc_for_each_due(directive, thread, event.site, KCONC_STRENGTHEN) {
		bool ordered = event.order > KCONC_RELAXED && !(event.flags & KCONC_EVENT_DISABLED);

		directive->enforced = true;
		if (ordered && event.order != directive->argument)
			event.order = KCONC_MB;
		else
			event.order = directive->argument;
		event.flags = KCONC_EVENT_ADDED;
	}
	thread->passed[thread->passed[0] != KCONC_NO_SITE] = event.site;
	return event;
}

static enum kconc_order order_in_force(const struct kconc_event *event)
{
	return event->flags & KCONC_EVENT_DISABLED ? KCONC_RELAXED : event->order;
}

static struct kconc_access access_at(const struct kconc_thread *thread,
				     const struct kconc_site *site, const void *address,
				     size_t size, enum kconc_order order)
{
	return (struct kconc_access){
		.thread = thread->id, .address = (void *)address, .size = size, .order = order,
		.tag = KCONC_NO_TAG, .dependency = site->flags & KCONC_SITE_DEPENDENCY,
		.after = site->flags & KCONC_SITE_UNTRACED ? 0 :
			 site->kind == KCONC_LOAD ? thread->address_time : thread->stored_time,
		.atomic = site->kind == KCONC_UPDATE && site->order != KCONC_PLAIN,
	};
}

static bool trace_if_bad(struct kconc_thread *thread, struct kconc_event event)
{
	if (kconc_is_memory((const void *)event.address, event.size))
		return false;
	kconc_memory_barrier(&kconc_memory, thread->id, order_in_force(&event));
	event.flags |= KCONC_EVENT_BAD_ADDRESS;
	kconc_trace(thread, event);
	return true;
}

/* The access comes just after, so a parallel thread may yet get in between. */
static bool trace_if_parallel(struct kconc_thread *thread, struct kconc_event event, u64 operand)
{
	struct kconc_event *recorded;
	u64 present;

	if (!kconc_parallel)
		return false;
	present = kconc_first_bytes((const void *)event.address, event.size);
	event.value = event.kind == KCONC_LOAD ? present : operand;
	event.other = event.kind == KCONC_LOAD ? 0 : present;
	recorded = kconc_trace(thread, event);
	if (event.kind != KCONC_LOAD) {
		thread->unsettled = recorded;
		kconc_progress++;
	}
	return true;
}

static void count_repeat(struct kconc_thread *thread, const struct kconc_event *load)
{
	u64 *recent = &thread->recent_loads[load->site % KCONC_RECENT_LOADS];
	u64 seen = load->address ^ load->value * GOLDEN_RATIO_64;

	thread->repeats = *recent == seen ? thread->repeats + 1 : 0;
	*recent = seen;
}

/* Call before a read. */
void kconc_yield_if_waiting(struct kconc_thread *thread)
{
	if (thread->repeats >= MAX_REPEATS || ++thread->loads >= MAX_LOADS)
		kconc_spun(thread);
}

const void *kconc_traced_load(struct kconc_thread *thread, const struct kconc_site *site,
			      const void *address, size_t size)
{
	struct kconc_directive *old;
	struct kconc_access load;
	struct kconc_event event;
	struct kconc_read read;
	u32 age;

	kconc_yield_if_waiting(thread);
	event = describe(thread, site, address, size);
	if (trace_if_bad(thread, event) || trace_if_parallel(thread, event, 0))
		return address;

	old = kconc_due(thread, event.site, KCONC_READ_OLD);
	age = size > KCONC_MAX_ACCESS ? 0 : old ? old->argument : thread->age;
	load = access_at(thread, site, address, size, order_in_force(&event));
	read = kconc_memory_load(&kconc_memory, &load, age, age ? thread->old_bytes : NULL);
	thread->loaded_time = read.time;
	event.store = kconc_trace_store_of(read.source);
	kconc_note_sharing(thread, KCONC_NO_SITE, read.source);
	event.value = kconc_first_bytes(address, size);
	if (read.age) {
		if (old)
			old->enforced = true;
		kconc_progress++;
		address = thread->old_bytes;
		event.flags |= KCONC_EVENT_OLD;
		event.other = event.value;
		event.value = kconc_first_bytes(address, size);
	}
	count_repeat(thread, &event);
	kconc_trace(thread, event);
	return address;
}

/* A cmpxchg that fails is only a load, and orders nothing. */
static bool will_fail(const struct kconc_site *site, const struct kconc_access *update, u64 operand)
{
	kconc_memory_claim(&kconc_memory, update->thread, update->address, update->size);
	return (site->flags & KCONC_SITE_COMPARE) &&
	       kconc_first_bytes(update->address, update->size) !=
	       kconc_first_bytes(&operand, update->size);
}

static struct kconc_read read_unordered(struct kconc_access update)
{
	update.order = KCONC_RELAXED;
	return kconc_memory_load(&kconc_memory, &update, 0, NULL);
}

/* A thread reads its own stack with no callback, so it must be told of another's store there. */
static void note_store_to_stack(const void *address)
{
	const struct kconc_thread *owner = kconc_stack_owner(address);

	if (unlikely(owner))
		per_cpu(__kconc_times.stack, task_cpu(owner->task)) = kconc_memory.clock;
}

void kconc_traced_write(struct kconc_thread *thread, const struct kconc_site *site, void *address,
			size_t size, u64 operand)
{
	struct kconc_event event = describe(thread, site, address, size), *recorded;
	struct kconc_access store = access_at(thread, site, address, size, order_in_force(&event));
	bool hold;

	if (trace_if_bad(thread, event) || trace_if_parallel(thread, event, operand))
		return;
	if (site->kind == KCONC_UPDATE) {
		bool fails = will_fail(site, &store, operand);
		struct kconc_read read = read_unordered(store);

		thread->loaded_time = store.after = read.time;
		event.store = kconc_trace_store_of(read.source);
		if (fails) {
			event.flags |= KCONC_EVENT_FAILED;
			event.value = event.other = kconc_first_bytes(address, size);
			count_repeat(thread, &event);
			kconc_trace(thread, event);
			return;
		}
	}

	hold = thread->hold || kconc_due(thread, event.site, KCONC_HOLD);
	store.tag = kconc_trace_next_tag();
	if (kconc_memory_store(&kconc_memory, &store, hold && kconc_may_hold(address))) {
		event.flags |= KCONC_EVENT_HELD;
		kconc_for_each_due(directive, thread, event.site, KCONC_HOLD) {
			directive->enforced = true;
			held_tags[directive - kconc_turns.directives] = store.tag;
		}
	}
	note_store_to_stack(address);
	event.other = kconc_first_bytes(address, size);
	event.value = operand;
	recorded = kconc_trace(thread, event);
	kconc_trace_bind_tag(recorded);
	if (!(site->flags & KCONC_SITE_VALUE))
		thread->unsettled = recorded ?: memcpy(&thread->lost_store, &event, sizeof(event));
	kconc_progress += size > sizeof(u64) || (!thread->unsettled && event.value != event.other);
	/* An update that changes nothing is a way to wait, which shows once it has settled. */
	if (site->kind != KCONC_UPDATE)
		thread->repeats = 0;
}

void kconc_traced_barrier(struct kconc_thread *thread, const struct kconc_site *site)
{
	struct kconc_event event = describe(thread, site, NULL, 0);

	kconc_memory_barrier(&kconc_memory, thread->id, order_in_force(&event));
	kconc_trace(thread, event);
	thread->asked_for_grace = event.order == KCONC_GRACE_PERIOD;
}

/* No schedule can name such an access, but the model must know of it. */
noinline void kconc_untraced_access(struct kconc_thread *thread, const struct kconc_site *site,
				    const void *address, size_t size, u64 operand)
{
	struct kconc_access access = access_at(thread, site, address, size, site->order);
	u32 id = kconc_site_id(site);

	if (kconc_parallel)
		return;
	if (!address || !kconc_is_memory(address, size)) {
		kconc_memory_barrier(&kconc_memory, thread->id, access.order);
		thread->asked_for_grace |= access.order == KCONC_GRACE_PERIOD;
		kconc_trace_untraced(thread, KCONC_BARRIER, id, access.order);
		return;
	}
	if (site->flags & KCONC_SITE_UNTRACED) {
		access.tag = kconc_untraced_tag(thread, id);
		kconc_note_sharing(thread, id,
				   kconc_memory_look(&kconc_memory, &access, 0, NULL).source);
	}
	if (site->kind == KCONC_LOAD) {
		kconc_memory_load(&kconc_memory, &access, 0, NULL);
	} else if (site->kind == KCONC_UPDATE && will_fail(site, &access, operand)) {
		read_unordered(access);
		return;
	} else {
		kconc_memory_store(&kconc_memory, &access, false);
	}
	kconc_trace_untraced(thread, KCONC_BARRIER, id, access.order);
}
