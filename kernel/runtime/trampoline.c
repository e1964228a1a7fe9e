// SPDX-License-Identifier: MIT
/* How a debugger makes a thread hand over at any instruction. */
#include <linux/init.h>
#include <linux/linkage.h>

#include "runtime.h"

void kconc_trampoline(void);
void kconc_at_instruction(void);

/* The debugger pushes the address of any instruction, and sends the thread here. */
asm(".pushsection .text\n"
    ".globl kconc_trampoline\n"
    ".type kconc_trampoline, @function\n"
    "kconc_trampoline:\n"
    "	push %rbp; mov %rsp, %rbp; pushfq; cld\n"
    "	.irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
    "	push %\\name\n"
    "	.endr\n"
    "	call kconc_at_instruction\n"
    "	.irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax\n"
    "	pop %\\name\n"
    "	.endr\n"
    "	popfq; pop %rbp\n"
    ASM_RET
    ".size kconc_trampoline, . - kconc_trampoline\n"
    ".popsection\n");

__visible __used void kconc_at_instruction(void)
{
	struct kconc_thread *thread = kconc_enter();

	if (!thread)
		return;
	kconc_finish_access(thread);
	kconc_offer_switch(thread, KCONC_ASK_INSTRUCTION, KCONC_NO_SITE);
	kconc_leave(thread);
}

static int __init describe_to_debugger(void)
{
	if (kconc_window) {
		kconc_debugger_describe(&kconc_window->debugger);
		kconc_window->debugger.trampoline = (unsigned long)kconc_trampoline;
	}
	return 0;
}
late_initcall_sync(describe_to_debugger);
