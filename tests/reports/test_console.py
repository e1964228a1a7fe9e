import pytest

from kconc_lab.core.site import Frame
from kconc_lab.reports.console import parse_report, stack_in

TRACE = """Call Trace:
 <TASK>
 dump_stack_lvl+0x10/0x20
 ? guess+0x1/0x9
 kasan_report+0x10/0x20
 culprit+0x21/0x80 [scenario]
 caller+0x31/0x90
 </TASK>"""
BAD_SHADOW = "Oops: general protection fault, probably for non-canonical address 0xdffffc0000000001"


def timed(text):
    return "".join(f"[   12.000345] {line}\r\n" for line in text.splitlines())


def symbolise(address):
    return [Frame(address.function, "f.c", address.offset)]


def parse(text, **options):
    return parse_report(timed(text), symbolise, **options)


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        ("BUG: KASAN: slab-use-after-free in culprit+0x21/0x80", "KASAN: slab-use-after-free"),
        ("BUG: KASAN: null-ptr-deref in culprit+0x21/0x80", "NULL pointer dereference"),
        ("BUG: kernel NULL pointer dereference, address: 08", "NULL pointer dereference"),
        ("Oops: general protection fault, probably for 0xdead", "general protection fault"),
        (f"{BAD_SHADOW}\nKASAN: null-ptr-deref in range [0x8-0xf]", "NULL pointer dereference"),
        (f"{BAD_SHADOW}\nKASAN: maybe wild-memory-access in range", "KASAN: wild-memory-access"),
        ("list_del corruption. next->prev should be ffff8", "list_del corruption"),
        ("WARNING: CPU: 1 PID: 5 at a.c:3 culprit+0x21/0x80", "WARNING"),
        ("WARNING: possible recursive locking detected", "possible recursive locking detected"),
        ("BUG: scheduling while atomic: scenario/5/0x2", "scheduling while atomic"),
    ],
)
def test_the_title_names_the_fault_and_the_function_but_no_address(opening, title):
    assert parse(f"unrelated\n{opening}\n{TRACE}").title == f"{title} in culprit"


def test_the_stack_leaves_out_guesses_and_messengers_and_points_inside_each_call():
    report = parse(f"BUG: KASAN: slab-out-of-bounds in culprit+0x21/0x80\n{TRACE}")
    assert [(f.function, f.line) for f in report.stack] == [("culprit", 0x20), ("caller", 0x30)]


@pytest.mark.parametrize(("freer", "blamed"), [("kfree", "culprit"), ("kfree_skb", "kfree_skb")])
def test_a_bad_free_is_blamed_on_the_allocators_caller(freer, blamed):
    trace = TRACE.replace(" culprit", f" {freer}+0x11/0x40\n culprit")
    report = parse(f"BUG: KASAN: double-free in {freer}+0x11/0x40\n{trace}")
    assert report.title == f"KASAN: double-free in {blamed}"


def test_a_faulting_instruction_is_exact():
    report = parse(f"kernel BUG at a.c:1!\nRIP: 0010:faulty+0x5/0x10\n{TRACE}")
    assert (report.title, report.stack[0].line) == ("kernel BUG in faulty", 5)


def test_the_first_report_wins_over_the_panic_that_follows_it():
    report = parse(f"WARNING: CPU: 1 PID: 2\n{TRACE}\nKernel panic - not syncing: on warn\n{TRACE}")
    assert report.title == "WARNING in culprit"


def test_an_assertion_gives_its_own_line():
    report = parse("Kernel panic - not syncing: KCONC_ASSERT failed in check at a b.c:7: x ? 1 : 0")
    assert report.title == "KCONC_ASSERT(x ? 1 : 0) failed in check"
    assert report.stack == (Frame("check", "a b.c", 7),)


def test_what_a_scenario_prints_is_no_report():
    assert parse_report(f"BUG: KASAN: not really in f+0x1/0x2\n{TRACE}", list) is None
    assert parse("BUG: only a message from pr_info()") is None


def trace(*functions):
    frames = "".join(f" {name}+0x11/0x90\n" for name in " ".join(functions).split())
    return f"CPU: 1 UID: 0 PID: 5 Comm: a Not tainted\nCall Trace:\n <TASK>\n{frames} </TASK>"


WARN = "WARNING: CPU: 1 PID: 5 at lib/a.c:3 {0}+0x1/0x9\nRIP: 0010:{0}+0x1/0x9"
LOCKING = "dump_stack_lvl new_check __lock_acquire lock_acquire _raw_spin_lock_irqsave"


@pytest.mark.parametrize(
    ("opening", "above", "fault"),
    [
        ("INFO: trying to register non-static key.", LOCKING, "trying to register non-static key"),
        ("WARNING: inconsistent lock state", LOCKING, "inconsistent lock state"),
        ("WARNING: Nested lock was not taken", LOCKING, "Nested lock was not taken"),
        ("WARNING: bad contention detected!", "lock_contended", "bad contention detected"),
        ("[ INFO: suspicious RCU usage. ]", "lockdep_rcu_suspicious", "suspicious RCU usage"),
        ("BUG: MAX_LOCKDEP_CHAINS too low!", LOCKING, "MAX_LOCKDEP_CHAINS too low"),
        ("BUG: key ffff88 has not been registered!", "lockdep_init_map", "unregistered lock key"),
        ("BUG: spinlock wrong CPU on CPU#1, a/5", "do_raw_spin_unlock", "spinlock wrong CPU"),
        ("BUG: rwlock bad magic on CPU#0, a/5, ff", "do_raw_read_lock", "rwlock bad magic"),
        (
            "BUG: using smp_processor_id() in preemptible [00000000] code: a/5",
            "check_preemption_disabled debug_smp_processor_id",
            "using smp_processor_id() in preemptible code",
        ),
        ("BUG: assuming atomic context at a.c:1", "__cant_sleep", "assuming atomic context"),
        (
            "UBSAN: shift-out-of-bounds in a.c:1:2",
            "ubsan_epilogue __ubsan_handle_shift_out_of_bounds.cold",
            "UBSAN: shift-out-of-bounds",
        ),
        (
            "BUG kmalloc-8 (Tainted: G  B ): Right Redzone overwritten",
            "check_bytes_and_report check_object free_to_partial_list kfree",
            "SLUB: Right Redzone overwritten",
        ),
        ("BUG: Bad page map in process a  pte:1 pmd:2", "print_bad_pte", "Bad page map"),
        (
            "strnlen: detected buffer overflow: 9 byte read of buffer size 8\n"
            + WARN.format("__fortify_report"),
            "__fortify_panic",
            "buffer overflow",
        ),
        (
            "usercopy: Kernel memory exposure attempt detected from SLUB object 'a'!\n"
            "kernel BUG at mm/usercopy.c:102!\nRIP: 0010:usercopy_abort+0x1/0x9",
            "__check_heap_object __check_object_size",
            "usercopy exposure",
        ),
        (
            "DEBUG_RWSEMS_WARN_ON(sem->magic != sem): count = 0x0\n" + WARN.format("__up_read"),
            "up_read",
            "DEBUG_RWSEMS_WARN_ON(sem->magic != sem)",
        ),
        (WARN.format("look_up_lock_class"), "lock_acquire down_write_killable", "WARNING"),
        (WARN.format("__flush_work"), "cancel_delayed_work_sync", "WARNING"),
        ("WARNING: [!p] a.c:1 at culprit+0x1/0x9, CPU#0: a/5", "", "WARNING"),
        (
            "INFO: task a b:5 blocked for more than 120 seconds.",
            "__schedule schedule schedule_timeout wait_for_completion __synchronize_srcu",
            "hung task",
        ),
        (
            "rcu: INFO: rcu_sched self-detected stall on CPU",
            "rcu_dump_cpu_stacks hrtimer_interrupt asm_sysvec_apic_timer_interrupt",
            "RCU stall",
        ),
        ("BUG: a new check failed at a.c:1", "dump_stack_lvl", "a new check failed"),
        ("Kernel panic - not syncing: no way out: 42", "panic", "kernel panic: no way out"),
    ],
)
def test_each_checkers_report_names_the_culprit(opening, above, fault):
    report = parse(f"{opening}\n{trace(above, 'culprit.isra.0 caller')}")
    assert report.title == f"{fault} in culprit"
    assert [frame.function for frame in report.stack] == ["culprit.isra.0", "caller"]


@pytest.mark.parametrize("function", ["print_stats", "warn_user", "downlink", "free_pg_vec"])
def test_a_name_that_only_resembles_a_checkers_is_blamed(function):
    assert parse(f"{WARN.format(function)}\n{trace('caller')}").title == f"WARNING in {function}"


def test_a_fault_in_an_interrupt_is_not_blamed_on_the_checker_that_it_interrupted():
    text = (
        "BUG: KASAN: double-free in culprit+0x1/0x9\nCall Trace:\n <IRQ>\n kfree+0x1/0x9\n"
        " culprit+0x1/0x9\n </IRQ>\n <TASK>\nRIP: 0010:lock_acquire+0x1/0x9\n bystander+0x1/0x9"
    )
    assert parse(text).title == "KASAN: double-free in culprit"


def test_a_report_needs_no_stack_if_the_kernel_prints_none():
    line = "BUG: Bad rss-counter state mm:ffff8880 type:MM_ANONPAGES val:1"
    assert parse(line).title == "Bad rss-counter state"


@pytest.mark.parametrize(
    "text",
    [
        "BUG: KASAN: a message that was written to /dev/kmsg in f+0x1/0x2",
        "driver: this is a BUG: WARNING: Oops",
        f"WARNING: Flushing system-wide workqueues will be prohibited soon.\n{trace('f')}",
        f"BUG: only a message\ntask:a state:S\n{TRACE}",
        "INFO: lockdep is turned off.",
    ],
)
def test_a_harmless_message_is_no_report_and_does_not_name_the_next_one(text):
    assert parse(text) is None
    assert parse(f"{text}\n{WARN.format('culprit')}\n{TRACE}").title == "WARNING in culprit"


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("", "the kernel flagged a fault and printed nothing"),
        (trace(LOCKING, "culprit"), "the kernel flagged a fault in culprit"),
        (
            f"hello\n=====\nWARNING: lock 12 is odd!\n6.12.0 #1\n{trace(LOCKING, 'culprit')}",
            'the kernel flagged a fault ("WARNING: lock N is odd") in culprit',
        ),
        ("slot ffff888004ab50f8 is bad", 'the kernel flagged a fault ("slot N is bad")'),
        ("BUG: KASAN: double-free in culprit+0x21/0x80", "KASAN: double-free in culprit"),
        (f"WARNING: held lock freed!\n{TRACE}", "held lock freed in culprit"),
    ],
)
def test_a_kernel_that_complained_always_gives_a_report(text, title):
    assert parse(text, complained=True).title == title


def test_the_panic_after_an_unknown_report_is_proof_enough():
    panic = "Kernel panic - not syncing: new: panic_on_warn set ..."
    report = parse(f"new: bad slot\n{trace('culprit')}\n{panic}\n{trace('panic')}")
    assert report.title == 'the kernel flagged a fault ("new: bad slot") in culprit'


def test_a_sleepers_stack_starts_where_it_chose_to_wait():
    text = trace("__schedule schedule wait_for_completion culprit caller") + "\n" + trace("other")
    stack, function = stack_in(timed(text), symbolise)
    assert ([frame.function for frame in stack], function) == (["culprit", "caller"], "culprit")
    assert stack_in("", symbolise) == ((), "an unknown function")
