// SPDX-License-Identifier: MIT
/* Runs the programs of abi/program.h, in one process for as long as that can be tidied. */
#define _GNU_SOURCE
#include "executor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kcov.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../abi/program.h"
#include "include/kconc.h"
#include "serve.h"

/* The exit status that asks for a new process. */
#define SPENT 117

static char *const image = (char *)KCONC_IMAGE_ADDRESS;
static struct kconc_program *const program = (struct kconc_program *)KCONC_IMAGE_ADDRESS;
/* KCOV keeps their count in the first word. */
static volatile unsigned long *blocks;
static unsigned int thread_count;
static bool is_tidy;

static void copy_resource(const struct kconc_copy *copy)
{
	unsigned long long value = 0;

	memcpy(copy->base ? (void *)&value : image + copy->to, image + copy->from, copy->size);
	for (unsigned int n = copy->digits; n--; value /= copy->base)
		image[copy->to + n] = "0123456789abcdef"[value % copy->base];
}

static void make_call(struct kconc_program_call *call)
{
	const struct kconc_copy *copies = (void *)(image + call->copies);
	const unsigned long long *a = call->arguments;
	long result;

	for (unsigned int n = 0; n < call->copy_count; n++)
		copy_resource(&copies[n]);
	result = syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
	call->error = result == -1 ? errno : 0;
	call->blocks = blocks[0];
	if (result != -1)
		call->result = result;
}

static void make_calls(unsigned int start, unsigned int end, bool traced)
{
	for (unsigned int n = start; n < end; n++) {
		make_call(&program->calls[n]);
		if (traced)
			program->calls[n].events = kconc_call(KCONC_CALL_EVENTS, 0, 0);
	}
}

static void give_results(void)
{
	unsigned long count = blocks[0];

	kconc_call(KCONC_CALL_GIVE, (unsigned long)program->calls,
		   program->call_count * sizeof(*program->calls));
	if (program->flags & KCONC_PROGRAM_COVER)
		kconc_call(KCONC_CALL_GIVE, (unsigned long)(blocks + 1), count * sizeof(*blocks));
}

static bool program_function(int function, bool call)
{
	const unsigned int *starts = program->starts;

	(void)call;
	switch (function) {
	case KCONC_FUNCTION_SETUP:
		blocks[0] = 0;
		make_calls(0, thread_count ? starts[0] : program->call_count, false);
		break;
	case KCONC_FUNCTION_CHECK:
		if (thread_count)
			make_calls(starts[thread_count], program->call_count, false);
		give_results();
		break;
	case KCONC_FUNCTION_TEARDOWN:
		is_tidy = kconc_tidy() && !(program->flags & KCONC_PROGRAM_ALONE);
		break;
	default:
		make_calls(starts[function], starts[function + 1], true);
	}
	return true;
}

/* The mapping keeps KCOV on for this thread, so no program can close it. */
static bool start_kcov(void)
{
	int kcov = open("/sys/kernel/debug/kcov", O_RDWR);

	if (kcov < 0 || ioctl(kcov, KCOV_INIT_TRACE, (unsigned long)KCONC_MAX_BLOCKS))
		return false;
	blocks = mmap(NULL, KCONC_MAX_BLOCKS * sizeof(*blocks), PROT_READ | PROT_WRITE, MAP_SHARED,
		      kcov, 0);
	return blocks != MAP_FAILED && !ioctl(kcov, KCOV_ENABLE, KCOV_TRACE_PC) && !close(kcov);
}

static bool prepare_process(void)
{
	int null = open("/dev/null", O_RDWR);

	/* Nothing that a program writes may reach the console, where reports are read. */
	for (int standard = 0; standard <= STDERR_FILENO; standard++)
		dup2(null, standard);
	if (mmap(image, KCONC_MAX_IMAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != image)
		return false;
	kconc_prepare_process(program_function);
	return start_kcov() && kconc_tidy();
}

/* A request that is left unanswered goes to the next process. */
static void serve_while_tidy(void)
{
	struct kconc_request request;

	for (is_tidy = true; is_tidy;) {
		enum kconc_status status = KCONC_REFUSED;
		long detail = EINVAL;

		if (kconc_call(KCONC_CALL_WAIT, (unsigned long)&request, 0))
			continue;
		if (request.command == KCONC_RUN && request.payload_size <= KCONC_MAX_IMAGE) {
			kconc_call(KCONC_CALL_PAYLOAD, KCONC_IMAGE_ADDRESS, request.payload_size);
			if (program->flags & KCONC_PROGRAM_ALONE && kconc_has_threads())
				return;
			thread_count = program->flags & KCONC_PROGRAM_COVER ? 0 : request.thread_count;
			status = kconc_run(thread_count, &detail);
		}
		kconc_call(KCONC_CALL_REPLY, status, detail);
	}
}

void kconc_execute_programs(void)
{
	for (bool first = true;; first = false) {
		pid_t child = fork();
		int status;

		if (child < 0)
			return;
		if (!child) {
			if (!prepare_process())
				return;
			if (first)
				kconc_call(KCONC_CALL_REPLY, KCONC_DONE, 0);
			serve_while_tidy();
			_exit(SPENT);
		}
		while (wait(&status) != child)
			;
		if (!WIFEXITED(status) || WEXITSTATUS(status) != SPENT) {
			kconc_call(KCONC_CALL_REPLY, KCONC_EXITED, status);
			for (;;)
				pause();
		}
	}
}
