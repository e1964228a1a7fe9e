import dataclasses

import pytest
from support import MAILBOX, WATCH_QUEUE, WATCH_QUEUE_RELEASE, kconc, kconc_json, module

from kconc_lab import Finding, Scenario, hunt, replay

pytestmark = pytest.mark.live


def test_the_watch_queue_bug_is_found_saved_and_replayed(guest, tmp_path):
    saved = tmp_path / "a finding é.json"
    options = ("--guest", guest.name, "--without", WATCH_QUEUE_RELEASE, "--save", saved)
    status, answer = kconc_json("hunt", WATCH_QUEUE, *options)
    assert (status, answer["found"], answer["kind"]) == (1, True, "reordering")
    assert answer["title"] == "NULL pointer dereference in pipe_read"

    finding = Finding.load(saved)
    (hold,) = finding.schedule.holds
    assert {site.id: site.field for site in finding.sites}[hold.point.site] == "pipe_buffer.ops"
    assert [frame.file for frame in finding.report.stack[:2]] == [
        "include/linux/pipe_fs_i.h",
        "fs/pipe.c",
    ]
    line = guest.kernel.source_lines("fs/pipe.c")[finding.report.stack[1].line - 1]
    assert "pipe_buf_confirm" in line

    status, answer = kconc_json("replay", saved, "--times", 5)
    assert (status, answer["times"], answer["reproduced"]) == (1, 5, 5)


def test_linux_as_it_is_stays_silent(guest):
    status, answer = kconc_json("hunt", WATCH_QUEUE, "--guest", guest.name)
    assert (status, answer["found"], answer["exhausted"]) == (0, False, True)
    assert answer["runs"] > 2


@pytest.mark.parametrize(
    ("defines", "changes", "found"),
    [
        ([], {}, True),
        ([], {"added": "smp_wmb@mailbox.c:18"}, False),
        ([], {"added": "release@mailbox.c:18"}, False),
        ([], {"added": "smp_rmb@mailbox.c:18"}, True),
        (["FIXED"], {}, False),
        (["FIXED"], {"without": "mailbox.c:16"}, True),
        (["FIXED"], {"without": "mailbox.c:thread1"}, True),
    ],
    ids=str,
)
def test_mailbox_fails_just_when_a_barrier_is_missing(guest, defines, changes, found):
    result = hunt(guest, Scenario.from_file(MAILBOX, defines), **changes)
    assert (result.found, result.exhausted) == (found, not found)


def test_the_budget_is_kept(guest):
    result = hunt(guest, MAILBOX, runs=2)
    assert (result.found, result.runs, result.exhausted) == (False, 2, False)
    assert "Not explored" in repr(result)


def test_a_finding_replays_after_its_sites_have_moved(guest):
    finding = hunt(guest, MAILBOX).finding
    extra = "int other; void first(void) { WRITE_ONCE(other, 1); }\nvoid setup(void)"
    source = finding.scenario.source.replace("void setup(void)", extra)
    edited = dataclasses.replace(finding, scenario=Scenario(source, finding.scenario.name))
    assert replay(guest, edited).reproduced == 1


def test_a_bug_that_needs_no_reordering_is_an_interleaving(guest):
    result = hunt(
        guest,
        module("""
        static int x, y;
        void setup(void) { x = y = 0; }
        void thread0(void) { WRITE_ONCE(x, 1); WRITE_ONCE(y, 1); }
        void thread1(void) { int a = READ_ONCE(x); smp_rmb(); KCONC_ASSERT(a == READ_ONCE(y)); }
    """),
    )
    schedule = result.finding.schedule
    assert (result.finding.kind, schedule.holds, schedule.old_reads) == ("interleaving", (), ())


def test_a_compile_error_exits_with_2(guest, tmp_path):
    (tmp_path / "bad.c").write_text("#include <kconc.h>\n\nint x = ;\n")
    done = kconc("hunt", "bad.c", "--guest", guest.name, cwd=tmp_path)
    assert done.returncode == 2
    assert "bad.c:3:9: error" in done.stderr
