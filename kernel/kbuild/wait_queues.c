// SPDX-License-Identifier: MIT
/*
 * Linux compiles its wait queues together with the scheduler, which cannot be traced.
 * They are compiled here instead, since a lost wake-up is a race on a wait queue.
 */
#include <linux/hash.h>
#include <linux/kthread.h>
#include <linux/mmu_context.h>
#include <linux/sched/cputime.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>
#include <linux/swait.h>
#include <linux/wait_bit.h>

#include "../sched/sched.h"

#include "../sched/wait_bit.c"
#include "../sched/wait.c"
