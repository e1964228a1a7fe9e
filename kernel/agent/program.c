// SPDX-License-Identifier: MIT
/* Linked with each scenario that is a user program. */
#include <errno.h>

#include "include/kconc.h"
#include "serve.h"

/* The fixes that the scenario reverts, up to a NULL. */
extern const char *const kconc_reverts[] __attribute__((weak));

void kconc_fail(const char *function, const char *assertion)
{
	for (;;)
		kconc_call(KCONC_CALL_FAIL, (unsigned long)function, (unsigned long)assertion);
}

static bool program_function(int function, bool call)
{
	static void (*const functions[KCONC_FUNCTION_COUNT])(void) = {
		thread0, thread1, thread2, thread3, setup, check, teardown
	};

	if (functions[function] && call)
		functions[function]();
	return functions[function];
}

int main(void)
{
	for (const char *const *name = kconc_reverts; name && *name; name++)
		if (!kconc_revert(*name))
			return errno;
	kconc_serve(program_function);
}
