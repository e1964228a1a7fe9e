"""A finding's sites are found again after an edit, and no look-alike is taken for one."""

from dataclasses import replace

import pytest
from support import module, point

from kconc_lab import Finding, InputError, Schedule, Switch, replay
from kconc_lab.building.kernel import Kernel
from kconc_lab.guest.counterparts import Counterparts

pytestmark = pytest.mark.live

SOURCE = """\
int x, y;
void setup(void) { x = 0; }
void thread0(void)
{
    WRITE_ONCE(x, 0);
    WRITE_ONCE(y, 1);
    WRITE_ONCE(x, 1);
    WRITE_ONCE(y, 2);
    WRITE_ONCE(x, 0);
    WRITE_ONCE(y, 3);
    WRITE_ONCE(x, 0);
}
void thread1(void) { KCONC_ASSERT(READ_ONCE(x) != 1); }
"""
ABOVE, SITE = "    WRITE_ONCE(y, 2);\n", "    WRITE_ONCE(x, 0);\n"
LINE = 10
ELSEWHERE = "Linux {} on x86-64, build 0123456789abcdef"


@pytest.fixture(scope="module")
def finding(guest, tmp_path_factory):
    """It switches before the third of four stores to x."""
    before = point(guest.run(module(SOURCE)), thread=0, line=LINE)
    run = guest.run(module(SOURCE), Schedule(switches=[Switch(before, 1)]))
    file = tmp_path_factory.mktemp("found") / "finding.json"
    Finding.of(run, "interleaving").save(file)
    return Finding.load(file)


def edited(finding, old, new):
    return replace(finding, scenario=module(SOURCE.replace(old, new, 1)))


def unranked(finding, *sites, lines=0, ids=0, **changes):
    """As a file without the optional keys has it, saved before lines and ids moved by so much."""

    def saved(site):
        home = site.frames[-1].file
        frames = (replace(f, line=f.line - lines * (f.file == home)) for f in site.frames)
        bare = {"rank": 0, "look_alikes": 0, "unit": "", "contexts": ()}
        return replace(site, id=site.id - ids, frames=tuple(frames), **bare)

    return replace(finding, sites=tuple(map(saved, sites or finding.sites)), **changes)


def found(guest, finding):
    return [guest.find_site(finding.scenario, site, finding) for site in finding.sites]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("int x", "// added\nint x", LINE + 1),
        ("int x", "// A look-alike lands\n// on the old line.\nint x", LINE + 2),
        (ABOVE, f"{ABOVE}    WRITE_ONCE(y, 7);\n    smp_mb();\n", LINE + 2),
        ("{\n", f"{{\n{SITE}{SITE}", LINE + 2),
        (ABOVE + SITE, f"{ABOVE}    WRITE_ONCE(x, 0); /* reworded */\n", LINE),
        (ABOVE, "\n    WRITE_ONCE(y, 9);\n", LINE + 1),
    ],
)
def test_a_finding_replays_after_an_edit(guest, finding, old, new, line):
    moved = edited(finding, old, new)
    assert [site.frame.line for site in found(guest, moved)] == [line]
    assert replay(guest, moved).reproduced == 1


@pytest.mark.parametrize("new", [ABOVE, ABOVE + SITE + SITE, "    WRITE_ONCE(y, 5);\n"])
def test_a_site_that_is_gone_doubled_or_replaced_is_not_guessed(guest, finding, new):
    with pytest.raises(InputError, match=r"cannot be told from its look-alikes.*test\.c:6"):
        replay(guest, edited(finding, ABOVE + SITE, new))


def test_an_unranked_site_of_a_scenario_is_known_by_its_line_when_ids_move(guest, finding):
    machine = ELSEWHERE.format(guest.kernel.release)
    assert found(guest, unranked(finding, ids=2, machine=machine)) == list(finding.sites)


def test_an_unranked_site_is_not_taken_for_the_look_alike_on_its_line(guest, finding):
    with pytest.raises(InputError, match="look-alikes"):
        found(guest, unranked(edited(finding, "int x", "// added\n\nint x")))


@pytest.fixture(scope="module")
def heads(guest):
    """The loads of pipe->head that pipe_read() makes itself."""
    sites = guest.kernel.sites.mentioning("fs/pipe.c")
    alike = [
        site
        for site in sites
        if (site.kind, site.order, site.field) == ("load", "plain", "pipe_inode_info.head")
        and [frame.function for frame in site.frames] == ["pipe_read"]
    ]
    assert len(alike) > 1
    return sorted(alike, key=lambda site: site.rank)


def test_every_site_of_a_kernel_file_is_found_whatever_its_old_line_and_id(guest, finding):
    sites = [s for s in guest.kernel.sites.mentioning("fs/pipe.c") if s.look_alikes > 1 or s.unit]
    assert len(sites) > 20
    for site in sites[:200]:
        frames = tuple(replace(frame, line=frame.line + 3) for frame in site.frames)
        saved = replace(site.with_contexts(guest.kernel.source_lines), id=1, frames=frames)
        assert guest.find_site(finding.scenario, saved) == site


def test_an_unranked_kernel_site_needs_two_signs(guest, finding, heads):
    first, second = heads[:2]
    gap = second.frame.line - first.frame.line
    same, newer = ELSEWHERE.format(guest.kernel.release), ELSEWHERE.format("6.1.0")
    for sites, lines, ids, machine in [
        ([first], 0, 0, newer),
        ([first], 0, 1000, same),
        ([first], 3, 0, newer),
        ([first, second], 3, 1000, newer),
        ([first, second], gap, 1000, same),
    ]:
        old = unranked(finding, *sites, lines=lines, ids=ids, machine=machine)
        assert found(guest, old) == sites
    for lines, ids, machine in [
        (gap, 0, same),
        (gap, 1000, newer),
        (3, 1000, same),
        (1, second.id - first.id, same),
    ]:
        with pytest.raises(InputError, match="look-alikes"):
            found(guest, unranked(finding, second, lines=lines, ids=ids, machine=machine))


def test_an_unranked_site_is_described_by_its_first_kernel_if_that_is_cached(
    guest, finding, heads, tmp_path
):
    first, second = heads[:2]
    gap, kernel = second.frame.line - first.frame.line, guest.kernel
    for name in (kernel.hash, "0123"):
        (tmp_path / name).symlink_to(kernel.folder)

    class Shifted:
        """The table of a build with lines added at the top of the file."""

        def mentioning(self, file):
            return [
                replace(s, id=s.id + 1000, frames=(replace(s.frame, line=s.frame.line + gap),))
                for s in heads
            ]

    def source_lines(file):
        return ["// added"] * gap + kernel.source_lines(file)

    counterparts = Counterparts(Kernel(tmp_path / "0123"), [Shifted()], None, source_lines)
    old = unranked(finding, second)
    assert counterparts.find(old.sites[0], old).id == second.id + 1000


def test_an_instruction_is_found_after_lines_are_added(guest):
    scenario = module(SOURCE)
    site = guest.instruction(scenario, f"thread0:{LINE}")
    saved = site.with_contexts(guest.run(scenario).source_lines)
    assert guest.find_site(module(f"// added\n{SOURCE}"), saved).frame.line == LINE + 1
