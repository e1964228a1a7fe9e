/* SPDX-License-Identifier: MIT */
/* Included at the end of kernel/time/timer.c, whose wheel is private, for runtime/wakers.c. */
bool kconc_any_timer(bool (*matches)(const struct timer_list *timer));
bool kconc_any_timer(bool (*matches)(const struct timer_list *timer))
{
	struct timer_list *timer;
	unsigned long flags;
	bool found = false;
	int cpu;

	for_each_online_cpu(cpu) {
		for (int index = 0; index < NR_BASES; index++) {
			struct timer_base *base = per_cpu_ptr(&timer_bases[index], cpu);

			if (!raw_spin_trylock_irqsave(&base->lock, flags)) {
				found = true;
				continue;
			}
			found |= base->running_timer != NULL;
			for (int bucket = 0; bucket < WHEEL_SIZE; bucket++)
				hlist_for_each_entry(timer, &base->vectors[bucket], entry)
					found |= matches(timer);
			raw_spin_unlock_irqrestore(&base->lock, flags);
		}
	}
	return found;
}
