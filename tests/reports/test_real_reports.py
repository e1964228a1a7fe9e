"""Reports that the guest's kernel really prints. reports-v1.json has them as first stored."""

import json
from pathlib import Path

import pytest
from support import module

from kconc_lab.core.records import from_record
from kconc_lab.core.report import Report
from kconc_lab.reports import same_crash

pytestmark = pytest.mark.live

STORED = [
    from_record(Report, record)
    for record in json.loads(Path(__file__).with_name("reports-v1.json").read_text())
]
NEW_MUTEX = "struct mutex *l = kzalloc(sizeof(*l), GFP_KERNEL);"


def report_of(guest, code):
    source = f"""
        #include <linux/delay.h>
        #include <linux/skbuff.h>
        DEFINE_SPINLOCK(lock); DEFINE_MUTEX(mutex); void *volatile kept;
        noinline void leaky(struct work_struct *work) {{ mutex_lock(&mutex); }}
        noinline void culprit(void) {{ {code} }}
        void thread0(void) {{ culprit(); }}
        void thread1(void) {{}}"""
    return guest.run(module(source)).report


@pytest.mark.parametrize(
    ("code", "title", "stored_title"),
    [
        (
            "spin_lock(kzalloc(sizeof(lock), GFP_KERNEL)); preempt_enable();",
            "trying to register non-static key in culprit",
            None,
        ),
        (
            "mutex_lock(&mutex);",
            "lock held when returning to user space in culprit",
            "lock held when returning to user space in x64_sys_call",
        ),
        (
            f"{NEW_MUTEX} mutex_init(l); mutex_lock(l); kfree(l);",
            "held lock freed in culprit",
            "held lock freed in debug_check_no_locks_freed",
        ),
        (
            f"{NEW_MUTEX} mutex_lock(l);",
            "DEBUG_LOCKS_WARN_ON(lock->magic != lock) in culprit",
            "WARNING in culprit",
        ),
        (
            "preempt_disable(); msleep(1); preempt_enable();",
            "scheduling while atomic in culprit",
            "scheduling while atomic in vpanic",
        ),
        (
            "spin_lock(&lock); kept = kmalloc(8, GFP_KERNEL); spin_unlock(&lock);",
            "sleeping function called from invalid context in culprit",
            "sleeping function called from invalid context in __kmalloc_cache_noprof",
        ),
        (
            "skb_put(alloc_skb(8, GFP_KERNEL), 9000);",
            "skb_over_panic in culprit",
            "kernel BUG in skb_over_panic",
        ),
        (
            "struct page *p = alloc_page(GFP_KERNEL); p->mapping = (void *)8; __free_page(p);",
            "Bad page state in culprit",
            "Bad page state in process init  pfn in bad_page",
        ),
        (
            "static DECLARE_WORK(work, leaky); schedule_work(&work); msleep(500);",
            "workqueue leaked a lock or atomic context in leaky",
            "workqueue leaked atomic in process_scheduled_works",
        ),
        (
            "schedule_work(kzalloc(sizeof(struct work_struct), GFP_KERNEL));",
            "WARNING in culprit",
            "WARNING in __queue_work",
        ),
        ('WARN(!kept, "BUG: my own words");', "WARNING in culprit", "my own words in culprit"),
    ],
)
def test_a_report_names_its_culprit_and_is_the_crash_that_was_stored(
    guest, code, title, stored_title
):
    report = report_of(guest, code)
    assert report.title == title
    assert "test.c" in [frame.file for frame in report.stack]
    same = [stored.title for stored in STORED if same_crash(stored, report)]
    assert same == ([stored_title] if stored_title else [])


def test_a_message_that_says_bug_is_no_report(guest):
    assert not report_of(guest, 'pr_err("BUG: only a message\\n"); pr_err("WARNING: another\\n");')
