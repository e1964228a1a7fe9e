// SPDX-License-Identifier: MIT
/* What each barrier orders: LKMM's preserved program order, as bounds on times. */
#include "parts.h"

/* Order a load of this time, or an access before it, ahead of all that the thread does next. */
static void order_all_after(struct kconc_view *view, uint32_t time)
{
	advance(&view->window, time);
	advance(&view->floor, time);
}

/* A full barrier between what came before the mark and all that comes next. */
void kconc_memory_fence_from(struct kconc_memory *memory, int thread, enum kconc_mark_kind kind)
{
	struct kconc_view *view = &memory->views[thread];
	const struct kconc_mark *mark = &view->marks[kind];

	kconc_commit_before(memory, thread, mark->stores);
	order_all_after(view, later_of(mark->read, mark->written));
}

static void set_mark(struct kconc_view *view, enum kconc_mark_kind kind)
{
	view->marks[kind] = view->marks[KCONC_SO_FAR];
}

void kconc_memory_mark(struct kconc_memory *memory, int thread, enum kconc_mark_kind kind)
{
	set_mark(&memory->views[thread], kind);
}

void kconc_memory_barrier(struct kconc_memory *memory, int thread, enum kconc_order order)
{
	struct kconc_view *view = &memory->views[thread];

	switch (order) {
	case KCONC_MB:
	case KCONC_GRACE_PERIOD:
		kconc_memory_fence_from(memory, thread, KCONC_SO_FAR);
		order_all_after(view, memory->clock);
		if (order == KCONC_GRACE_PERIOD)
			kconc_close_all_windows(memory);
		break;
	case KCONC_WMB:
		set_mark(view, KCONC_AT_WMB);
		break;
	case KCONC_RMB:
		advance(&view->window, view->returned);
		break;
	/* These two stand for an access that we cannot follow. */
	case KCONC_ACQUIRE:
		order_all_after(view, memory->clock);
		break;
	case KCONC_RELEASE:
		set_mark(view, KCONC_AT_WMB);
		kconc_commit_before(memory, thread, view->marks[KCONC_AT_WMB].stores);
		advance(&view->floor, view->marks[KCONC_SO_FAR].read);
		break;
	case KCONC_BEFORE_ATOMIC:
		set_mark(view, KCONC_AT_BEFORE_ATOMIC);
		break;
	case KCONC_AFTER_ATOMIC:
		kconc_memory_fence_from(memory, thread, KCONC_AT_ATOMIC);
		break;
	case KCONC_AFTER_SPINLOCK:
		kconc_memory_fence_from(memory, thread, KCONC_AT_LOCK);
		break;
	default:
		break;
	}
}

void kconc_memory_branch(struct kconc_memory *memory, int thread, uint32_t time)
{
	advance(&memory->views[thread].floor, time);
}

void kconc_memory_unlock(struct kconc_memory *memory, int thread)
{
	set_mark(&memory->views[thread], KCONC_AT_UNLOCK);
}

static void order_stores_after_unlock(struct kconc_view *view)
{
	const struct kconc_mark *unlock = &view->marks[KCONC_AT_UNLOCK];

	advance(&view->floor, unlock->read);
	if (unlock->stores > view->marks[KCONC_AT_WMB].stores)
		view->marks[KCONC_AT_WMB] = *unlock;
}

/* After an unlock and a lock, only a load may still pass a store. */
void kconc_memory_lock(struct kconc_memory *memory, int thread)
{
	struct kconc_view *view = &memory->views[thread];

	order_stores_after_unlock(view);
	advance(&view->window, view->marks[KCONC_AT_UNLOCK].read);
	view->marks[KCONC_AT_HANDOVER] = view->marks[KCONC_AT_UNLOCK];
	set_mark(view, KCONC_AT_LOCK);
}

void kconc_memory_unseen_load(struct kconc_memory *memory, int thread, bool used)
{
	struct kconc_view *view = &memory->views[thread];

	view->returned = view->marks[KCONC_SO_FAR].read = memory->clock;
	if (used)
		order_all_after(view, memory->clock);
}

void kconc_memory_unseen_store(struct kconc_memory *memory, int thread)
{
	struct kconc_view *view = &memory->views[thread];

	kconc_commit_before(memory, thread, kconc_stores_before(view, KCONC_PLAIN));
	advance(&memory->unseen_time, kconc_earliest_store(view, KCONC_PLAIN));
	view->marks[KCONC_SO_FAR].stores++;
	view->marks[KCONC_SO_FAR].written = memory->clock;
}

void kconc_order_before_atomic(struct kconc_memory *memory, const struct kconc_access *update)
{
	if (kconc_order_is_full(update->order))
		kconc_memory_barrier(memory, update->thread, KCONC_MB);
	else if (!update->in_lock)
		kconc_memory_fence_from(memory, update->thread, KCONC_AT_BEFORE_ATOMIC);
}

void kconc_order_after_load(struct kconc_memory *memory, const struct kconc_access *load,
			    uint32_t time)
{
	struct kconc_view *view = &memory->views[load->thread];

	if (load->dependency)
		order_all_after(view, time);
	advance(&time, memory->unseen_time < memory->clock ? memory->unseen_time : memory->clock);
	advance(&view->marks[KCONC_SO_FAR].read, time);
	if (!load->no_return)
		advance(&view->returned, time);
	if (load->order == KCONC_ACQUIRE)
		order_all_after(view, time);
	if (kconc_order_is_full(load->order))
		kconc_memory_barrier(memory, load->thread, KCONC_MB);
	if (load->atomic && !load->in_lock)
		set_mark(view, KCONC_AT_ATOMIC);
}

/* The store that takes a lock is one of those that an earlier unlock orders. */
void kconc_order_before_store(struct kconc_memory *memory, const struct kconc_access *store)
{
	if (store->in_lock && store->order == KCONC_ACQUIRE)
		order_stores_after_unlock(&memory->views[store->thread]);
}

void kconc_order_after_store(struct kconc_memory *memory, const struct kconc_access *store)
{
	if (kconc_order_is_full(store->order))
		order_all_after(&memory->views[store->thread], memory->clock);
	if (store->atomic && !store->in_lock)
		set_mark(&memory->views[store->thread], KCONC_AT_ATOMIC);
}

static bool releases(enum kconc_order order)
{
	return order == KCONC_RELEASE || kconc_order_is_full(order);
}

uint32_t kconc_stores_before(const struct kconc_view *view, enum kconc_order order)
{
	return view->marks[releases(order) ? KCONC_SO_FAR : KCONC_AT_WMB].stores;
}

uint32_t kconc_earliest_store(const struct kconc_view *view, enum kconc_order order)
{
	const struct kconc_mark *so_far = &view->marks[KCONC_SO_FAR];

	return later_of(view->floor, releases(order) ? later_of(so_far->read, so_far->written) :
						       view->marks[KCONC_AT_WMB].written);
}
