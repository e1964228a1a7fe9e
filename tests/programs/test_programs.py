import pytest
from support import WATCH_QUEUE_PROGRAM, kconc, kconc_json

from kconc_lab import Descriptions, InputError, Program, Scenario
from kconc_lab.hunting.target import Target

# Written for this test, in the forms that syzbot's reproducers take.
REPRODUCER = r"""
# https://example.org/bug?id=0
#{"threaded":true,"repeat":true,"procs":1,"sandbox":"none"}
mmap(&(0x7f0000000000/0x3000)=nil, 0x3000, 0x3, 0x32, 0xffffffffffffffff, 0x0)
r0 = syz_open_dev$loop(&(0x7f0000000040), 0x0, 0x0)
pipe2$watch_queue(&(0x7f0000000080)={0xffffffffffffffff, <r1=>0xffffffffffffffff}, 0x80)
r2 = add_key$user(&(0x7f00000000c0), &(0x7f0000000100)={'syz', 0x1}, &AUTO='7', 0x1, -3)
keyctl$KEYCTL_WATCH_KEY(0x20, r2, r1, 0x0) (fail_nth: 3)
r3 = socket$inet_udp(0x2, 0x2, 0x0)
bind$inet(r3, &(0x7f0000000180)={0x2, 0x4e20, @loopback}, 0x10) (async, rerun: 32)
write(r0, &(0x7f00000001c0)=ANY=[@ANYBLOB="0102", @ANYRES32=r3, @ANYBLOB], 0x6)
"""


def test_a_reproducer_is_read_as_it_comes_and_what_we_lack_is_listed():
    program = Program.parse(REPRODUCER)
    assert program.lacking == ((4, "mmap"), (5, "syz_open_dev$loop"))
    assert program.notes == (
        "line 8: keyctl$KEYCTL_WATCH_KEY is read as keyctl$watch_key",
        "line 8: fail_nth is ignored",
        "line 10: rerun is ignored",
    )
    assert str(program).splitlines() == [
        "pipe2$watch_queue(&AUTO={0xffffffffffffffff, <r0=>0xffffffffffffffff}, 0x80)",
        r"r1 = add_key$user(&AUTO='user\x00', &AUTO={'syz', 0x1, 0x0}, &AUTO="
        '"37", 0x1, 0xfffffffffffffffd)',
        "keyctl$watch_key(0x20, r1, r0, 0x0)",
        "r2 = socket$inet_udp(0x2, 0x2, 0x0)",
        "bind$inet(r2, &AUTO={0x2, 0x4e20, @loopback=0x7f000001}, 0x10) (async)",
        'write(0xffffffffffffffff, &AUTO=ANY=[@ANYBLOB="0102", @ANYRES32=r2, @ANYBLOB=""], 0x6)',
    ]
    assert program.racing == (4, 5)
    assert str(Program.parse(str(program))) == str(program)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    spaced = REPRODUCER.replace(", ", " ,\t").replace("\n", " \r\n  ")
    (file := tmp_path / "repro").write_bytes(spaced.encode("utf-8-sig"))
    assert str(Program.load(file)) == str(Program.parse(REPRODUCER))
    assert Target.of(file).scenario.is_program


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clse(r0)", "unknown call clse. Is it close?"),
        ("close(r7)", "unknown name r7"),
        ("close(r0", "did not expect the end of the line"),
        ("close(%)", "did not expect '%'"),
        (f"close({'[' * 500}{']' * 500})", "arguments nest more than 64 deep"),
    ],
)
def test_a_mistake_gives_its_line_and_its_name(line, message):
    with pytest.raises(InputError, match=rf"^mine\.syz:3: {message}"):
        Program.parse(f"# Mine\nr0 = eventfd(0x0)\n{line}\n", "mine.syz")


def test_an_argument_that_does_not_fit_is_noted():
    program = Program.parse("close({0x1, 0x2})")
    assert program.notes == ("line 1: fd does not fit its description, and has its default",)


@pytest.mark.parametrize(
    "text",
    [
        "getuid() (async)\ngetgid()\ngetuid() (async)\ngetgid()",
        "getuid()\ngetgid() (async)",
        "getuid() (async)\nsyz_lacking()\ngetgid()",
    ],
)
def test_async_calls_that_are_not_one_race_give_no_pair(text):
    program = Program.parse(text)
    assert program.racing == ()
    assert "do not make one race" in program.notes[-1]


def test_calls_are_brought_together_only_as_far_as_their_resources_allow():
    program = Program.parse("r0 = eventfd(0x0)\nr1 = dup(r0)\nclose(r1)\nclose(r0)")

    def raced(first, second):
        return str(program.race(first, second)).replace("\n", "; ")

    assert raced(2, 3).endswith("close(r1) (async); close(r0); ")
    assert raced(1, 3).endswith("r1 = dup(r0) (async); close(r0); close(r1); ")
    assert raced(1, 1).endswith("r1 = dup(r0) (async); dup(r0); close(r1); close(r0); ")
    with pytest.raises(InputError, match="needs a resource"):
        program.race(1, 2)


def test_a_scenario_carries_its_descriptions():
    described = Descriptions("define TWO 2\nclose(which const[TWO], more int8)\ngetpid()")
    source = Program.parse("close(AUTO, 0x5)\ngetpid()", descriptions=described).scenario().source
    assert str(Program.parse(source)) == "close(0x2, 0x5)\ngetpid()\n"


@pytest.mark.parametrize(
    "source", ["C MP\n{}\nP0(int *x) {}", "(* a(b) *)\nC MP", "#include <kconc.h>\nMACRO(x)"]
)
def test_other_scenarios_are_no_programs(source):
    assert not Scenario(source).is_program


def test_the_command_lists_what_is_lacking_and_writes_c(tmp_path):
    (file := tmp_path / "repro.syz").write_text(REPRODUCER)
    status, record = kconc_json("program", file)
    assert (status, record["lacking"][0]) == (0, {"line": 4, "call": "mmap"})
    assert (
        "void thread1(void)\n{\n\tcall5();" in kconc("program", WATCH_QUEUE_PROGRAM, "--c").stdout
    )
