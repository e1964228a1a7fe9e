/* SPDX-License-Identifier: MIT */
#ifndef KCONC_AGENT_EXECUTOR_H
#define KCONC_AGENT_EXECUTOR_H

/* Answer the request that loaded the executor, then run programs. Returns only with errno set. */
void kconc_execute_programs(void);

#endif
