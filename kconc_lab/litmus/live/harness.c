// SPDX-License-Identifier: MIT
/*
 * What every module of litmus tests starts with. translation.py puts THREADS, TESTS,
 * CELLS and SECTIONS before it, and the tests after it.
 */
#include <linux/kconc.h>
#include <linux/srcu.h>

/* The pass leaves these alone, so they move no version window. */
#define UNTRACED noinline __attribute__((disable_sanitizer_instrumentation))
#define NO_TEST (-1)
#define RESTING TESTS
/* Enough for the turn to go round all threads several times. */
#define PATIENCE 512

/* How a thread ended. endings.py has the same list. */
enum status { FINISHED, UNDEFINED, DEADLOCKED, UNPAIRED, SLEPT_LOCKED };

/* A location. Types are ignored in a litmus test, so each could be any of these. */
struct cell {
	union {
		long word;
		void *pointer;
		atomic_long_t atomic;
	};
	spinlock_t lock;
	struct srcu_struct srcu;
	bool has_srcu;
	int graces;
};

/* What a thread must give back if it stops early. */
struct thread {
	enum status status;
	int rcu_depth, lock_count;
	bool holds[CELLS];
	struct {
		struct cell *cell;
		int index;
	} sections[SECTIONS];
};

struct test {
	void (*set_up)(void);
	void (*threads[THREADS])(struct thread *self);
};

static const struct test tests[TESTS];
static struct cell cells[CELLS];
static long turnstile, reported;
static atomic_t unfinished;
static int chosen = TESTS == 1 ? 0 : NO_TEST, offered, arrivals, graces;
static bool choosing, resting;
static DECLARE_WAIT_QUEUE_HEAD(grace_change);

/* A site for the schedule to switch at, which also keeps the compiler from moving accesses. */
#define PAUSE() do { barrier(); READ_ONCE(turnstile); barrier(); } while (0)

/* The host reads these stores out of the trace. */
static noinline void report(long value)
{
	WRITE_ONCE(reported, value);
}

/* The compiler cannot fold this away, so a dependency such as r ^ r survives. */
static __always_inline long tied(long value)
{
	asm volatile("" : "+r" (value));
	return value;
}

/* A copy made by branches alone: to use it is no dependency on the load that gave the value. */
static __always_inline long untied(long value)
{
	unsigned long copy = 0;

	for (unsigned long bit = tied(1); bit; bit <<= 1)
		if (value & bit)
			copy = tied(copy | bit);
	return copy;
}

static __always_inline bool is_cell(long value)
{
	return (unsigned long)value - (unsigned long)cells < sizeof(cells);
}

#define STOP_IF(condition, why) do { if (condition) { self->status = why; goto out; } } while (0)
#define TRY(call) do { if ((self->status = (call))) goto out; } while (0)
#define ADDRESS(number) ((long)&cells[number])
#define CELL(value) ({ long at = (value); STOP_IF(!is_cell(at), UNDEFINED); (struct cell *)at; })

/* Arithmetic may keep an address or cancel it, but not move it. */
#define CALCULATE(left, right, defined, formula) ({					\
	long operands[] = { left, right }, a = operands[0], b = operands[1], result;	\
	STOP_IF(!(defined), UNDEFINED);							\
	result = (formula);								\
	STOP_IF((is_cell(a) || is_cell(b)) && result && result != a && result != b,	\
		UNDEFINED);								\
	result;										\
})

static enum status took_lock(struct thread *self, struct cell *cell)
{
	self->holds[cell - cells] = true;
	self->lock_count++;
	return FINISHED;
}

static __maybe_unused enum status lock(struct thread *self, struct cell *cell)
{
	/* Only a thread that holds a lock can be part of a deadlock. */
	for (int tries = 0; self->lock_count && spin_is_locked(&cell->lock); tries++) {
		if (tries == PATIENCE)
			return DEADLOCKED;
		cpu_relax();
	}
	spin_lock(&cell->lock);
	return took_lock(self, cell);
}

static __maybe_unused bool try_lock(struct thread *self, struct cell *cell)
{
	if (!spin_trylock(&cell->lock))
		return false;
	took_lock(self, cell);
	return true;
}

static enum status unlock(struct thread *self, struct cell *cell)
{
	if (!self->holds[cell - cells])
		return UNPAIRED;
	self->holds[cell - cells] = false;
	self->lock_count--;
	spin_unlock(&cell->lock);
	return FINISHED;
}

static __maybe_unused enum status enter_rcu(struct thread *self)
{
	self->rcu_depth++;
	rcu_read_lock();
	return FINISHED;
}

static enum status leave_rcu(struct thread *self)
{
	if (!self->rcu_depth)
		return UNPAIRED;
	self->rcu_depth--;
	rcu_read_unlock();
	return FINISHED;
}

static __maybe_unused enum status enter_srcu(struct thread *self, struct cell *cell, int section)
{
	if (self->sections[section].cell)
		return UNPAIRED;
	self->sections[section].cell = cell;
	self->sections[section].index = srcu_read_lock(&cell->srcu);
	return FINISHED;
}

static enum status leave_srcu(struct thread *self, struct cell *cell, int section)
{
	if (!cell || self->sections[section].cell != cell)
		return UNPAIRED;
	self->sections[section].cell = NULL;
	srcu_read_unlock(&cell->srcu, self->sections[section].index);
	return FINISHED;
}

static void count_grace(struct cell *cell, int change)
{
	if (!resting)
		return;
	graces += change;
	if (cell)
		cell->graces += change;
	wake_up_all(&grace_change);
}

/* Call before waiting for a grace period: SRCU's at @cell, or else RCU's. */
static __maybe_unused enum status begin_grace(struct thread *self, struct cell *cell)
{
	for (int section = 0; cell && section < SECTIONS; section++)
		if (self->sections[section].cell == cell)
			return DEADLOCKED;
	if (self->rcu_depth && !cell)
		return DEADLOCKED;
	if (self->rcu_depth || self->lock_count)
		return SLEPT_LOCKED;
	count_grace(cell, 1);
	return FINISHED;
}

static bool may_rest(struct thread *self)
{
	for (int section = 0; section < SECTIONS; section++)
		if (self->sections[section].cell && self->sections[section].cell->graces)
			return false;
	return READ_ONCE(graces) && !self->rcu_depth && !self->lock_count;
}

/*
 * A parked thread holds up RCU, and one that runs on is soon over, so no grace period could
 * fall between two of its statements. In a run with @resting, it sleeps there instead.
 */
static noinline void rest(struct thread *self)
{
	if (resting && may_rest(self))
		wait_event(grace_change, !may_rest(self));
}

/* Returns whether anything was still held. */
static bool release_all(struct thread *self)
{
	bool held = false;

	for (int number = 0; self->lock_count; number++)
		held |= unlock(self, &cells[number]) == FINISHED;
	while (leave_rcu(self) == FINISHED)
		held = true;
	for (int section = 0; section < SECTIONS; section++)
		held |= leave_srcu(self, self->sections[section].cell, section) == FINISHED;
	return held;
}

static void set_cell(int number, long value, bool needs_srcu)
{
	struct cell *cell = &cells[number];

	cell->word = value;
	spin_lock_init(&cell->lock);
	if (needs_srcu && !cell->has_srcu) {
		KCONC_ASSERT(!init_srcu_struct(&cell->srcu));
		cell->has_srcu = true;
	}
}

void setup(void)
{
	arrivals = 0;
	offered = NO_TEST;
	choosing = resting = false;
	atomic_set(&unfinished, THREADS);
	if (chosen != NO_TEST)
		tests[chosen].set_up();
}

/* Returns whether the caller is the first thread to start. */
static UNTRACED bool arrive(void)
{
	if (offered == RESTING) {
		resting = true;
	} else if (offered != NO_TEST && !choosing) {
		chosen = offered;
		choosing = true;
	}
	return !arrivals++;
}

static UNTRACED void offer(int test)
{
	offered = test;
}

/*
 * A schedule is all that the host can send. The first thread offers each test in turn, and
 * a switch away from it chooses that test for the runs that follow. The last offer
 * is RESTING, which holds for this run only.
 */
static noinline int choose_test(void)
{
	if (arrive()) {
		/* With a known bound the loop could be unrolled, and have several sites. */
		for (int test = 0; test <= tied(RESTING); test++) {
			offer(test);
			PAUSE();
		}
		offer(NO_TEST);
	}
	return choosing ? NO_TEST : chosen;
}

/* Reports the test, its registers, the status and, from the last thread, each cell. */
static void run_thread(int number)
{
	struct thread self = {};
	int test = choose_test();

	report(test);
	if (test == NO_TEST)
		return;
	/* A test may take locks in any order, and the cells serve one test after another. */
	lockdep_off();
	tests[test].threads[number](&self);
	if (release_all(&self) && self.status == FINISHED)
		self.status = UNPAIRED;
	lockdep_on();
	report(self.status);
	if (!atomic_dec_and_test(&unfinished))
		return;
	for (int cell = 0; cell < CELLS; cell++) {
		report(ADDRESS(cell));
		report(READ_ONCE(cells[cell].word));
	}
}
