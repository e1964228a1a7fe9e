// SPDX-License-Identifier: MIT
/* KCONC_OBSERVE(). It is no access and no barrier, so it changes nothing that it observes. */
#include <linux/atomic.h>
#include <linux/export.h>
#include <linux/string.h>

#include "runtime.h"

void kconc_observe(const char *text, long long value)
{
	struct kconc_thread *thread = kconc_enter();
	/* Parallel threads may be here together. */
	u32 index = xadd(&kconc_window->observed_count, 1);

	if (index < KCONC_MAX_OBSERVED) {
		struct kconc_observation *observation = &kconc_window->observed[index];

		observation->value = value;
		observation->thread = thread ? thread->id : KCONC_NOBODY;
		strscpy(observation->text, text, sizeof(observation->text));
	}
	if (thread)
		kconc_leave(thread);
}
EXPORT_SYMBOL(kconc_observe);
