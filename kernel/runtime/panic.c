// SPDX-License-Identifier: MIT
/* A panic is the reply to whatever the host last asked. */
#include <linux/console.h>
#include <linux/init.h>
#include <linux/irqflags.h>
#include <linux/panic_notifier.h>

#include "runtime.h"

static int panicked(struct notifier_block *block, unsigned long event, void *message)
{
	console_flush_on_panic(CONSOLE_FLUSH_PENDING);
	if (kconc_was_stepping())
		kconc_step_describe();
	kconc_host_reply(KCONC_PANICKED, 0);
	/* panic() would spin, and burn a host core until the guest is restored. */
	for (;;)
		native_halt();
}

static struct notifier_block panic_block = { .notifier_call = panicked };

static int __init watch_for_panics(void)
{
	if (kconc_window)
		atomic_notifier_chain_register(&panic_notifier_list, &panic_block);
	return 0;
}
late_initcall_sync(watch_for_panics);
