import pickle
import random
from dataclasses import asdict, replace

import pytest
from support import WATCH_QUEUE_PROGRAM, kconc, kconc_json

from kconc_lab import Descriptions, InputError, Program
from kconc_lab.fuzzing.generation import Generator
from kconc_lab.fuzzing.mutation import mutated
from kconc_lab.guest.image import image_of
from kconc_lab.hunting.target import Target
from kconc_lab.programs.layout import lay_out
from kconc_lab.programs.program import lacks_a_race, program_in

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
        ("wirte(r0, 0x0, 0x0)", "unknown call wirte. Is it write?"),
        ("write(r0, &AUTO=ANY=[@ANYRES24=r0], 0x3)", "a part after ANY= has no known size"),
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


def test_a_program_is_not_read_again_from_its_scenario(tmp_path, monkeypatch):
    (file := tmp_path / "repro.syz").write_text(REPRODUCER)
    program, target = Program.parse(REPRODUCER), Target.of(file)
    monkeypatch.setattr("kconc_lab.programs.program.read_calls", None)
    scenario = replace(program.scenario(), reverts=("a_case",)).define("A")
    assert program_in(Target.of(scenario).scenario).calls is program.calls
    assert not lacks_a_race(scenario)
    assert program_in(target.scenario).lacking == program.lacking


def test_a_scenario_is_stored_and_sent_as_its_text():
    scenario = Program.parse(REPRODUCER).scenario()
    sent = pickle.loads(pickle.dumps(scenario))
    assert type(sent.source) is type(asdict(scenario)["source"]) is str
    assert sent == scenario
    assert str(program_in(sent)) == str(program_in(scenario))


SOCKETS = "r0 = socket$inet_tcp(0x2, 0x1, 0x0)\nr1 = eventfd(0x0)\n"
AT = "&(0x7f0000000040)"


@pytest.mark.parametrize(
    "line",
    [
        f"openat$ppp(0xffffffffffffff9c, {AT}, 0x2, 0x0)",
        f"openat$kvm(0xffffffffffffff9c, {AT}, 0x0, 0x0)",
        f"open$dir({AT}, 0x0, 0x0)",
        f"add_key$fscrypt_v1({AT}, {AT}={{'fscrypt:', @desc1}}, 0x0, 0x0, 0xfffffffffffffffd)",
        f"write$cgroup_int(r1, {AT}=0x5, 0x12)",
        f"write$binfmt_script(r1, {AT}={{0x23, 0x21}}, 0xb)",
        f"read$FUSE(r1, {AT}={{0x2020}}, 0x2020)",
        f"setsockopt$inet_tcp_TCP_REPAIR_WINDOW(r0, 0x6, 0x1d, {AT}={{0x1, 0x2}}, 0x14)",
        f"setsockopt$inet_tcp_espintcp(r0, 0x6, 0x1f, {AT}, 0x9)",
        f"setsockopt$inet_tcp_wide(r0, 0x6, 0x99, {AT}=0x100000000, 0x8)",
        f"ioctl$OTHER_DRIVER(r1, 0x7a7, {AT}=0x100000000)",
        "socket$inet_other(AUTO, 0x1, 0x0)",
    ],
)
def test_an_unknown_variant_takes_nothing_from_another(line):
    program = Program.parse(SOCKETS + line)
    assert program.lacking == ((3, line.partition("(")[0]),)
    assert len(program.calls) == 2


@pytest.mark.parametrize(
    ("line", "ours", "data"),
    [
        (f"openat$tun(0xffffffffffffff9c, {AT}='/dev/a\\x00', 0x2, 0x0)", "openat", b"/dev/a\0"),
        (f'write$tun(r1, {AT}=ANY=[@ANYBLOB="0102"], 0x2)', "write", b"\1\2"),
        (
            f"setsockopt$inet6_tcp_int(r0, 0x6, 0x1, {AT}=0x1, 0x4)",
            "setsockopt$inet_tcp_int",
            b"\1\0\0\0",
        ),
    ],
)
def test_an_unknown_variant_that_says_everything_is_made(line, ours, data):
    call = Program.parse(SOCKETS + line).calls[2]
    assert (call.syscall.name, lay_out(call).with_all_behind_it()[1].data) == (ours, data)


@pytest.mark.parametrize(
    ("part", "data"),
    [
        ("@ANYRES8=0x7", b"\7"),
        ("@ANYRES16", b"\xff\xff"),
        ("@ANYRES32=<r5=>0x2", b"\2\0\0\0"),
        ("@ANYRES64=r1", bytes(8)),
        ("@ANYRESDEC=0x2a", b"00000000000000000042"),
        ("@ANYRESHEX=0x2a", b"0x000000000000002a"),
        ("@ANYRESOCT=0x2a", b"00000000000000000000052"),
        ("@ANYRESDEC", b"18446744073709551615"),
        ("@ANYRESOCT=r1", b"0" * 23),
        ("@ANYPTR", bytes(8)),
        (f'@ANYPTR64={AT}=ANY=[@ANYBLOB="01"]', bytes(8)),
    ],
)
@pytest.mark.parametrize("name", ["write", "read"])
def test_each_part_after_any_has_its_width(name, part, data):
    read = Program.parse(f'{SOCKETS}{name}(r1, {AT}=ANY=[{part}, @ANYBLOB="2c"], AUTO)')
    for program in (read, Program.parse(str(read))):
        registers, memory, *_ = lay_out(program.calls[2]).with_all_behind_it()
        assert (memory.data, memory.alignment) == (data + b",", 8)
        assert registers.data[16] == len(data) + 1


@pytest.mark.parametrize("name", ["setxattrat", "listns", "file_getattr$x", "pipe3", "fstat64"])
def test_a_call_of_another_linux_is_left_out_and_the_rest_race(name):
    program = Program.parse(f"r0 = {name}(0x0, 0x0)\nclose(r0) (async)\nclose(0x5)")
    assert (program.lacking, program.racing) == (((1, name),), (0, 1))
    assert "is newer than our table" in program.notes[0]


def test_the_command_lists_what_is_lacking_and_writes_c(tmp_path):
    (file := tmp_path / "repro.syz").write_text(REPRODUCER)
    status, record = kconc_json("program", file)
    assert (status, record["lacking"][0]) == (0, {"line": 4, "call": "mmap"})
    assert (
        "void thread1(void)\n{\n\tcall5();" in kconc("program", WATCH_QUEUE_PROGRAM, "--c").stdout
    )


def test_a_program_and_its_text_give_the_guest_the_same_bytes():
    generator = Generator(Descriptions().chosen(), random.Random(0))
    for _ in range(100):
        scenario = Program(mutated(generator.program(), generator)).scenario()
        kept, parsed = program_in(scenario), Program.parse(scenario.source)
        assert image_of(kept.calls, "kept") == image_of(parsed.calls, "parsed")
