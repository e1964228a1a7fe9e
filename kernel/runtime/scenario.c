// SPDX-License-Identifier: MIT
/* A scenario that is a module: its functions and its sites. */
#include <linux/export.h>
#include <linux/mm.h>

#include "runtime.h"

static void (*const *module_functions)(void);
static const struct kconc_site *module_sites;

void kconc_register(void (*const *functions)(void), const struct kconc_site *sites);
void kconc_register(void (*const *functions)(void), const struct kconc_site *sites)
{
	module_functions = functions;
	module_sites = sites;
	kconc_window->debugger.module_sites = (unsigned long)sites;
	kconc_window->debugger.module_thread0 = (unsigned long)functions[0];
}
EXPORT_SYMBOL(kconc_register);

u32 kconc_site_id(const struct kconc_site *site)
{
	if ((unsigned long)site >= MODULES_VADDR)
		return KCONC_MODULE_SITE + (site - module_sites);
	return ((unsigned long)site & 0x7fffffff) / sizeof(*site);
}

const struct kconc_site *kconc_site_of(u32 id)
{
	if (id >= KCONC_MODULE_SITE)
		return &module_sites[id - KCONC_MODULE_SITE];
	return (const void *)(__START_KERNEL_map + id * sizeof(struct kconc_site));
}

bool kconc_has_module(void)
{
	return module_functions;
}

long kconc_module_function(unsigned long function, bool call)
{
	if (!module_functions || function >= KCONC_FUNCTION_COUNT || !module_functions[function])
		return false;
	if (call)
		module_functions[function]();
	return true;
}
