"""Which function of a stack is to blame: not the checker, nor a primitive that was misused."""

import re

_WRAPPER = re.compile(r"^_+(x64|ia32|arm64|se|do)_(compat_)?sys_")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(f"_*({'|'.join(patterns)})(_noprof)?")


# The ways into a checker. None calls back, so all that they call is the checker's too.
_CHECKER = _any_of(
    r"dump_stack(_lvl)?|v?panic|check_panic_on_warn|warn|warn_slowpath_\w+|report_bug",
    r"(kasan|asan|hwasan|kmsan|msan|kcsan|tsan|kfence|ubsan)_\w+",
    r"lock_(acquired?|release|contended|downgrade|sync|set_class|is_held_type|(un|re)?pin_lock)",
    r"lockdep_\w+|register_lock_class|trace_hardirqs_o(n|ff)\w*",
    r"debug_(object_\w+|check_no_\w+|print_object)|might_(sleep|resched|fault|alloc)",
    r"schedule_bug|(spin|rwlock)_bug|bad_page|print_bad_(pte|page_map)|fortify_(report|panic)",
    r"(object|slab)_err|free_debug_processing|free_to_partial_list|usercopy_abort",
)
_PRIMITIVE = _any_of(
    # Printing, traps, and the ways into the kernel and into a scenario.
    r"show_(stack|regs)|dump_backtrace|sched_show_task|print_(report|address_description)",
    r"handle_(bug|invalid_op|page_fault)|(asm_)?exc_\w+|die(_addr)?|page_fault_oops",
    r"kconc_\w+|sys_kconc|(x64|ia32)_sys_call|do_syscall_\w+|entry_SYSCALL_\w+",
    # Checks that are inlined, or called directly.
    r"instrument_\w+|check_(memory_)?region\w*|check_slab_allocation|validate_chain|mark_lock",
    r"check_(noncircular|prevs?_add|deadlock|irq_usage|wait_context|preemption_disabled)",
    r"debug_(smp_processor_id|spin_\w+|mutex_\w+|(de)?activate|assert_init|rcu_head_\w+)",
    r"debug_(hrtimer|timer|work)_\w+|this_cpu_preempt_check|cant_(sleep|migrate)|schedule_debug",
    r"check_(heap_object|object_size|copy_size)|rcu_(sleep_check|lock_(acquire|release))",
    # Locks.
    r"(do_)?(raw_|rt_|queued_)?(spin|read|write)_(un|try)?lock(_(bh|irq\w*|nest\w+|slowpath))*",
    r"(rt_|ww_)?mutex_((un|try)?lock(_(common|nested|slowpath|interruptible|killable|io))*|destroy)",
    r"(down|up|downgrade)(_(read|write|common|nested|interruptible|killable|trylock|timeout))*",
    r"rwsem_\w+|percpu_(down|up|rwsem)_\w+|s?rcu_read_(un)?lock(_bh|_sched)?",
    r"local_bh_(en|dis)able(_ip)?|preempt_count_(add|sub)",
    # Sleeping and waking.
    r"context_switch|switch_to|(io_)?schedule(_loop|_preempt_disabled|_(hr)?timeout\w*)?",
    r"cond_resched|msleep(_interruptible)?|usleep_range(_state)?|rcu_note_context_switch",
    r"(do_)?wait_for_(common|completion)\w*|(out_of_line_)?wait_on_bit\w*|bit_wait(_io)?",
    r"wait_woken|prepare_to_wait\w*|finish_wait|(add|remove)_wait_queue|complete(_all|_with_flags)?",
    r"wake_up(_common(_lock)?|_sync_key)?|synchronize_s?rcu(_normal|_expedited)?|wait_rcu_gp",
    # Work, timers and callbacks.
    r"(queue|schedule|mod|flush|cancel)_(delayed_)?work(_on|_sync|_timer)?|insert_work",
    r"start_flush_work|touch_(wq|work)_lockdep_map|check_flush_dependency|flush_workqueue",
    r"(add|mod|del|init)_timer(_sync|_key|_on)?|timer_(delete|shutdown)(_sync)?",
    r"call_s?rcu(_common)?|kvfree_call_rcu",
    # Memory.
    r"k[vm]?free(_const|_sensitive)?|vfree|bitmap_free|(do_)?slab_free(_hook|_freelist_hook)?",
    r"(do_)?kv?[mzc]alloc(_(node|cache|array|trace|large|track_caller))*",
    r"kmem_cache_(free|z?alloc(_node|_lru|_trace)?)|slab_(alloc(_node)?|pre_alloc_hook)",
    r"free_(unref_|frozen_)?pages?(_prepare|_ok|_is_bad(_report)?)?|folio_put|put_page",
    r"(prepare_)?alloc_(frozen_)?pages(_mpol)?|get_free_pages|fs_reclaim_(acquire|release)",
    r"mem(cpy|set|move|cmp)(_orig|_erms)?|str(n?len|n?cmp|[nls]?cpy|n?cat|chr)|sized_strscpy",
    r"(inline_)?copy_(to|from)_user",
    # Lists, counts and socket buffers.
    r"list_(add|del|move)(_(entry|tail|init|rcu|valid|or_report))*",
    r"refcount_(warn_saturate|(inc|dec|add|sub)\w*)|kref_(get|put)",
    r"skb_(put|push|(over_|under_)?panic)",
)


def plain_name(function: str) -> str:
    """Leave out what the compiler or the architecture added to a function's name."""
    return _WRAPPER.sub("sys_", function.partition(".")[0])


def is_blameless(function: str, *, in_module: bool = False) -> bool:
    """Whether it finds faults or prints them, or only does what its caller asks."""
    is_primitive = bool(_PRIMITIVE.fullmatch(plain_name(function)))
    return is_primitive or is_checker(function, in_module=in_module)


def is_checker(function: str, *, in_module: bool = False) -> bool:
    """Whether it is a way into a checker. A module's own kasan_test() is none."""
    return not in_module and bool(_CHECKER.fullmatch(plain_name(function)))
