// SPDX-License-Identifier: MIT
/* Linked with each scenario that is a user program. */
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "include/kconc.h"
#include "serve.h"

/* The fixes that the scenario reverts, up to a NULL. */
extern const char *const kconc_reverts[] __attribute__((weak));

/* The host takes all that is on the console at the reply for this run's. */
static void finish_printing(void)
{
	int waiting = 0;

	fflush(stdout);
	if (!ioctl(STDOUT_FILENO, TIOCOUTQ, &waiting) && waiting)
		tcdrain(STDOUT_FILENO);
}

void kconc_fail(const char *function, const char *assertion)
{
	for (;;)
		kconc_call(KCONC_CALL_FAIL, (unsigned long)function, (unsigned long)assertion);
}

void kconc_observe(const char *text, long long value)
{
	int error = errno;

	kconc_call(KCONC_CALL_OBSERVE, (unsigned long)text, (unsigned long)value);
	errno = error;
}

static bool program_function(int function, bool call)
{
	static void (*const functions[KCONC_FUNCTION_COUNT])(void) = {
		thread0, thread1, thread2, thread3, setup, check, teardown
	};

	if (functions[function] && call)
		functions[function]();
	if (call && function == KCONC_FUNCTION_TEARDOWN)
		finish_printing();
	return functions[function];
}

int main(void)
{
	for (const char *const *name = kconc_reverts; name && *name; name++)
		if (!kconc_revert(*name))
			return errno;
	kconc_serve(program_function);
}
