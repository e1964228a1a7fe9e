// SPDX-License-Identifier: MIT
/*
 * What every module of litmus tests starts with. translation.py puts THREADS, TESTS,
 * CELLS and SECTIONS before it, and the tests after it.
 */
#include <linux/kconc.h>
#include <linux/context_tracking.h>
#include <linux/srcu.h>
#include <linux/timekeeping.h>

/* The pass leaves these alone, so they order nothing. */
#define UNTRACED noinline __attribute__((disable_sanitizer_instrumentation))
#define NO_TEST (-1)
/* Enough for the turn to go round all threads several times. */
#define PATIENCE 512
/* RCU takes a few ticks to begin a grace period and look at each CPU, and a few more to end it. */
#define GRACE_BEGINS_NS (5 * TICK_NSEC)
#define GRACE_ENDS_NS (15 * TICK_NSEC)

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
};

/* What a thread must give back if it stops early. */
struct thread {
	enum status status;
	int test, number;
	int graces_seen;
	bool has_read;		/* under RCU, since its last quiescent state */
	bool is_idle;
	int rcu_depth, lock_count;
	bool holds[CELLS];
	struct {
		struct cell *cell;
		int index;
	} sections[SECTIONS];
};

/* A grace period that a thread waits for: SRCU's at @cell, or else RCU's. */
struct grace {
	struct task_struct *updater;
	struct cell *cell;
	unsigned int readers;	/* a bit for each thread that still holds it up */
	s64 to_begin, to_end;	/* how much longer to wait for it */
};

struct test {
	void (*set_up)(void);
	void (*threads[THREADS])(struct thread *self);
};

static const struct test tests[TESTS];
static struct cell cells[CELLS];
static long turnstile, reported, in_transit;
static atomic_t unfinished;
static int chosen = TESTS == 1 ? 0 : NO_TEST, offered, arrivals, graces_begun;
static bool choosing;
static struct thread *running[THREADS];
static struct grace graces[THREADS];

/* A compiler barrier unlike any other line's, so that the two sides of an if are never merged. */
#define APART() asm volatile("" : : "i" (__LINE__) : "memory")
/* A site for the schedule to switch at. */
#define PAUSE() do { APART(); READ_ONCE(turnstile); APART(); } while (0)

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

static UNTRACED void hand_in(long value)
{
	*(volatile long *)&in_transit = value;
}

static UNTRACED long take_out(void)
{
	return *(volatile long *)&in_transit;
}

/* A copy that depends on no load. A branch on any other would order all later stores. */
static __always_inline long untied(long value)
{
	if (__builtin_constant_p(value))
		return value;
	hand_in(value);
	return take_out();
}

static __always_inline bool is_cell(long value)
{
	return (unsigned long)value - (unsigned long)cells < sizeof(cells);
}

#define STOP_IF(condition, why) do { if (condition) { self->status = why; goto out; } } while (0)
#define TRY(call) do { if ((self->status = (call))) goto out; } while (0)
#define ADDRESS(number) ((long)&cells[number])
#define CELL(value) ({ long at = (value); STOP_IF(!is_cell(untied(at)), UNDEFINED); (struct cell *)at; })

/* Arithmetic may keep an address or cancel it, but not move it. */
static __always_inline bool moves_address(long a, long b, long result)
{
	return (is_cell(a) || is_cell(b)) && result && result != a && result != b;
}

#define CALCULATE(left, right, defined, formula) ({					\
	long operands[] = { left, right }, a = operands[0], b = operands[1], result;	\
	STOP_IF(!(defined), UNDEFINED);							\
	result = (formula);								\
	STOP_IF(moves_address(untied(a), untied(b), untied(result)), UNDEFINED);	\
	result;										\
})

static enum status took_lock(struct thread *self, struct cell *cell)
{
	self->holds[untied(cell - cells)] = true;
	self->lock_count++;
	return FINISHED;
}

static __maybe_unused enum status lock(struct thread *self, struct cell *cell)
{
	/* Only a thread that holds a lock can be part of a deadlock. */
	for (int tries = 0; self->lock_count && untied(spin_is_locked(&cell->lock)); tries++) {
		if (tries == PATIENCE)
			return DEADLOCKED;
		cpu_relax();
	}
	spin_lock(&cell->lock);
	return took_lock(self, cell);
}

static __maybe_unused bool try_lock(struct thread *self, struct cell *cell)
{
	bool is_taken = spin_trylock(&cell->lock);

	if (untied(is_taken))
		took_lock(self, cell);
	return is_taken;
}

/* The caller drops the lock, so that each unlock has a site of its own for a schedule to hold. */
static enum status begin_unlock(struct thread *self, struct cell *cell)
{
	bool *holds = &self->holds[untied(cell - cells)];

	if (!*holds)
		return UNPAIRED;
	*holds = false;
	self->lock_count--;
	return FINISHED;
}

/* While the runtime's gate is closed, the kernel code that we call orders nothing. */
static UNTRACED bool swap_gate(bool closed)
{
	asm volatile("xchgb %0, %%gs:__kconc_gate(%%rip)" : "+q" (closed) : : "memory");
	return closed;
}

/* RCU passes over an idle CPU. Otherwise a parked thread would hold up each grace period. */
static UNTRACED void set_idle(struct thread *self, bool is_idle)
{
	bool was_closed;

	if (is_idle == self->is_idle)
		return;
	self->is_idle = is_idle;
	was_closed = swap_gate(true);
	if (is_idle) {
		local_irq_disable();
		ct_idle_enter();
	} else {
		ct_idle_exit();
		local_irq_enable();
	}
	swap_gate(was_closed);
}

/* Let the other CPUs run. The clock goes on while a busy host does not run us, so count little. */
static UNTRACED void wait_a_moment(s64 *left)
{
	bool was_closed = swap_gate(true);
	u64 start = ktime_get_mono_fast_ns();

	cpu_relax();
	*left -= min_t(u64, ktime_get_mono_fast_ns() - start, NSEC_PER_MSEC);
	swap_gate(was_closed);
}

static UNTRACED bool holds_up(const struct thread *thread, const struct cell *cell)
{
	for (int section = 0; cell && section < SECTIONS; section++)
		if (thread->sections[section].cell == cell)
			return true;
	return !cell && thread->has_read;
}

/* Call before a section begins, so that it may outlast the grace periods that were asked for. */
static UNTRACED void let_graces_begin(struct thread *self, const struct cell *cell)
{
	for (struct grace *grace = graces; grace < graces + THREADS; grace++) {
		if (!grace->updater || grace->cell != cell || !grace->readers || holds_up(self, cell))
			continue;
		set_idle(self, !self->has_read);
		while (grace->to_begin > 0)
			wait_a_moment(&grace->to_begin);
		set_idle(self, false);
	}
}

static UNTRACED bool owes_quiescent_state(const struct thread *self)
{
	for (struct grace *grace = graces; !self->rcu_depth && grace < graces + THREADS; grace++)
		if (grace->updater && !grace->cell && grace->readers >> self->number & 1)
			return true;
	return false;
}

/* A schedule can switch only to a thread that is awake, so wait for those that nothing holds up. */
static UNTRACED void let_graces_end(struct thread *self)
{
	self->graces_seen = graces_begun;
	set_idle(self, !self->has_read);
	for (struct grace *grace = graces; grace < graces + THREADS; grace++) {
		if (!holds_up(self, grace->cell))
			grace->readers &= ~(1u << self->number);
		if (!grace->updater || grace->readers)
			continue;
		while (!task_is_running(grace->updater) && grace->to_end > 0)
			wait_a_moment(&grace->to_end);
	}
}

/* A thread that has read is idle only after a full barrier, as a real quiescent state has one. */
static __maybe_unused noinline void begin_rest(struct thread *self)
{
	if (owes_quiescent_state(self)) {
		smp_mb();
		self->has_read = false;
	}
	let_graces_end(self);
}

static __maybe_unused UNTRACED bool end_rest(struct thread *self)
{
	set_idle(self, false);
	return self->graces_seen != graces_begun;
}

/* A pause in a test with grace periods. It comes again if one began meanwhile. */
#define REST() do { begin_rest(self); PAUSE(); } while (end_rest(self))

static UNTRACED void note_grace(struct thread *self, struct cell *cell)
{
	struct grace *grace = &graces[self->number];

	*grace = (struct grace){ current, cell, 0, GRACE_BEGINS_NS, GRACE_ENDS_NS };
	self->has_read = false;
	for (int number = 0; number < THREADS; number++)
		if (running[number] && holds_up(running[number], cell))
			grace->readers |= 1u << number;
	graces_begun++;
}

static __maybe_unused UNTRACED void end_grace(struct thread *self)
{
	graces[self->number].updater = NULL;
}

static __maybe_unused enum status enter_rcu(struct thread *self)
{
	let_graces_begin(self, NULL);
	self->has_read = true;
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
	let_graces_begin(self, cell);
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
	note_grace(self, cell);
	return FINISHED;
}

/* Returns whether anything was still held. */
static bool release_all(struct thread *self)
{
	bool held = false;

	for (int number = 0; self->lock_count; number++)
		if (begin_unlock(self, &cells[number]) == FINISHED) {
			spin_unlock(&cells[number].lock);
			held = true;
		}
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
	choosing = false;
	atomic_set(&unfinished, THREADS);
	if (chosen != NO_TEST)
		tests[chosen].set_up();
}

/* Returns whether the caller is the first thread to start. */
static UNTRACED bool arrive(void)
{
	if (offered != NO_TEST && !choosing) {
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
 * a switch away from it chooses that test for the runs that follow.
 */
static noinline int choose_test(void)
{
	if (arrive()) {
		/* With a known bound the loop could be unrolled, and have several sites. */
		for (int test = 0; test < tied(TESTS); test++) {
			offer(test);
			PAUSE();
		}
		offer(NO_TEST);
	}
	return choosing ? NO_TEST : chosen;
}

/* A test may take locks in any order, and the cells serve one test after another. */
static UNTRACED void begin_thread(struct thread *self)
{
	lockdep_off();
	running[self->number] = self;
}

static UNTRACED void end_thread(struct thread *self)
{
	running[self->number] = NULL;
	for (struct grace *grace = graces; grace < graces + THREADS; grace++)
		grace->readers &= ~(1u << self->number);
	lockdep_on();
}

/* The host finds the cells by this load. */
static noinline void report_cell(int number)
{
	report(ADDRESS(number));
	report(READ_ONCE(cells[number].word));
}

static void idle(struct thread *self)
{
	report(self->test);
}

/*
 * Reports the test, its registers, the status and, from the last thread, each cell. No store
 * comes before the test's own, since a barrier would order that too.
 */
static void run_thread(int number)
{
	struct thread self = { .test = untied(choose_test()), .number = number };

	begin_thread(&self);
	(self.test == NO_TEST ? idle : tests[self.test].threads[number])(&self);
	if (release_all(&self) && self.status == FINISHED)
		self.status = UNPAIRED;
	end_thread(&self);
	report(self.status);
	if (!atomic_dec_and_test(&unfinished))
		return;
	for (int cell = 0; cell < CELLS; cell++)
		report_cell(cell);
}
