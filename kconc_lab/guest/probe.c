// SPDX-License-Identifier: MIT
/* Each kind of lock, atomic and barrier, with what its events must show. probe.py reads them. */
#include <linux/kconc.h>
#include <linux/bit_spinlock.h>
#include <linux/completion.h>
#include <linux/console.h>
#include <linux/percpu-rwsem.h>
#include <linux/refcount.h>
#include <linux/rwsem.h>
#include <linux/semaphore.h>
#include <linux/seqlock.h>

enum { DRAINS = 1, CLOSES = 2, UPDATES = 4, FULL = DRAINS | CLOSES };

static int probe_wants;
#define PROBE(wants, ...) \
	do { WRITE_ONCE(probe_wants, wants); __VA_ARGS__; WRITE_ONCE(probe_wants, 0); } while (0)

/* The pass knows lock calls by name. Untraced code gets no such help, and nor must the probe. */
#define UNNAMED(function) ({ typeof(&function) volatile __pointer = function; __pointer; })

static DEFINE_RAW_SPINLOCK(spinlock);
static DEFINE_RWLOCK(rwlock);
static DEFINE_MUTEX(mutex);
static DECLARE_RWSEM(rwsem);
static DEFINE_SEQLOCK(seqlock);
static DECLARE_COMPLETION(completion);
DEFINE_STATIC_PERCPU_RWSEM(percpu_rwsem);
static arch_spinlock_t arch_lock = __ARCH_SPIN_LOCK_UNLOCKED;
static struct semaphore semaphore;
static unsigned long bits, word;
static unsigned long __rcu *pointer;
static atomic_t counter;
static atomic64_t wide;
static refcount_t references;

static void probe_locks(void)
{
	PROBE(CLOSES, UNNAMED(_raw_spin_lock)(&spinlock));
	PROBE(DRAINS, UNNAMED(_raw_spin_unlock)(&spinlock));
	PROBE(CLOSES, UNNAMED(_raw_spin_trylock)(&spinlock));
	raw_spin_unlock(&spinlock);
	preempt_disable();
	PROBE(CLOSES, arch_spin_lock(&arch_lock));
	PROBE(DRAINS, arch_spin_unlock(&arch_lock));
	preempt_enable();
	PROBE(CLOSES, UNNAMED(_raw_read_lock)(&rwlock));
	PROBE(DRAINS, UNNAMED(_raw_read_unlock)(&rwlock));
	PROBE(CLOSES, UNNAMED(_raw_write_lock)(&rwlock));
	PROBE(DRAINS, UNNAMED(_raw_write_unlock)(&rwlock));
	PROBE(CLOSES, bit_spin_lock(0, &bits));
	PROBE(DRAINS, bit_spin_unlock(0, &bits));
	PROBE(DRAINS, write_seqlock(&seqlock));
	PROBE(DRAINS, write_sequnlock(&seqlock));
	PROBE(CLOSES, read_seqretry(&seqlock, read_seqbegin(&seqlock)));
}

static void probe_sleeping_locks(void)
{
	PROBE(CLOSES, UNNAMED(mutex_lock_nested)(&mutex, 0));
	PROBE(DRAINS, UNNAMED(mutex_unlock)(&mutex));
	PROBE(CLOSES, UNNAMED(down_read)(&rwsem));
	PROBE(DRAINS, UNNAMED(up_read)(&rwsem));
	PROBE(CLOSES, UNNAMED(down_write)(&rwsem));
	PROBE(DRAINS, UNNAMED(up_write)(&rwsem));
	PROBE(CLOSES, percpu_down_write(&percpu_rwsem));
	PROBE(DRAINS, percpu_up_write(&percpu_rwsem));
	PROBE(CLOSES, down(&semaphore));
	PROBE(DRAINS, up(&semaphore));
	PROBE(DRAINS, complete(&completion));
	PROBE(CLOSES, wait_for_completion(&completion));
	PROBE(CLOSES, console_lock());
	PROBE(DRAINS, console_unlock());
}

static void probe_atomics(void)
{
	unsigned long expected = 2;

	PROBE(UPDATES, atomic_inc(&counter));
	PROBE(UPDATES | FULL, atomic_add_return(1, &counter));
	PROBE(UPDATES | FULL, atomic_dec_and_test(&counter));
	PROBE(UPDATES | FULL, atomic_fetch_or(1, &counter));
	PROBE(UPDATES | CLOSES, atomic_fetch_add_acquire(1, &counter));
	PROBE(UPDATES | DRAINS, atomic_fetch_add_release(1, &counter));
	PROBE(UPDATES | FULL, atomic64_inc_return(&wide));
	PROBE(UPDATES | FULL, xchg(&word, 1));
	PROBE(UPDATES | FULL, cmpxchg(&word, 1, 2));
	PROBE(UPDATES | FULL, try_cmpxchg(&word, &expected, 3));
	PROBE(UPDATES | CLOSES, cmpxchg_acquire(&word, 3, 4));
	PROBE(UPDATES | DRAINS, cmpxchg_release(&word, 4, 5));
	PROBE(UPDATES, set_bit(1, &bits));
	PROBE(UPDATES | FULL, test_and_clear_bit(1, &bits));
	PROBE(UPDATES | CLOSES, test_and_set_bit_lock(1, &bits));
	PROBE(UPDATES | DRAINS, clear_bit_unlock(1, &bits));
	PROBE(UPDATES | FULL, (void)!refcount_dec_and_test(&references));
}

static void probe_barriers(void)
{
	PROBE(FULL, smp_mb());
	PROBE(FULL, mb());
	PROBE(DRAINS, smp_wmb());
	PROBE(DRAINS, wmb());
	PROBE(DRAINS, dma_wmb());
	PROBE(CLOSES, smp_rmb());
	PROBE(CLOSES, rmb());
	PROBE(CLOSES, dma_rmb());
	PROBE(FULL, smp_store_mb(word, 0));
	PROBE(FULL, smp_mb__before_atomic(); atomic_inc(&counter));
	PROBE(FULL, atomic_inc(&counter); smp_mb__after_atomic());
	PROBE(DRAINS, smp_store_release(&word, 1));
	PROBE(CLOSES, smp_load_acquire(&word));
	PROBE(DRAINS, rcu_assign_pointer(pointer, &word));
	PROBE(FULL, synchronize_rcu());
}

void setup(void)
{
	sema_init(&semaphore, 1);
	refcount_set(&references, 1);
}

void thread0(void)
{
	probe_locks();
	probe_atomics();
	probe_barriers();
	probe_sleeping_locks();
}

void thread1(void)
{
}
