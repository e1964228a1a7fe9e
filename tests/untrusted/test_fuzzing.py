"""Short, seeded runs of each fuzzer."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, STRESS

from kconc_lab.building import tools
from kconc_lab.native._trace import ffi, lib

pytestmark = pytest.mark.toolchain

HERE = Path(__file__).parent
REPORT = """\
BUG: KASAN: slab-use-after-free in inner net/a.c:1 [inline]
BUG: KASAN: slab-use-after-free in culprit+0x21/0x80 net/a.c:2
KASAN: null-ptr-deref in range [0x0-0x7]
RIP: 0010:culprit+0x21/0x80
Call Trace:
 <TASK>
 kasan_report+0x10/0x20
 inner net/a.c:1 [inline]
 culprit+0x21/0x80 [scenario]
 </TASK>

Freed by task 6:
 sock_close+0x1/0x2 net/socket.c:40
Kernel panic - not syncing: KCONC_ASSERT failed in check at a.c:7: x
"""


def files(*patterns):
    return [file.read_bytes() for pattern in patterns for file in sorted(ROOT.glob(pattern))]


def traces():
    chance = random.Random(0)

    def event(index):
        return {
            "thread": index // 10,
            "kind": chance.randrange(lib.KCONC_COMMIT),
            "site": chance.randrange(1, 9),
            "address": 8 * chance.randrange(3),
            "size": 8,
            "store": chance.randrange(-1, index),
        }

    made = (ffi.new("struct kconc_event[]", list(map(event, range(20)))) for _ in range(8))
    return [ffi.buffer(events)[:] for events in made]


def descriptions():
    """Each include would cost a run of the compiler."""
    return [re.sub(rb"(?m)^(include|define) .*", b"", text) for text in files("*/*/calls/*.txt")]


def fuzz(command, seeds, runs, folder):
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    options = ["-seed=1", f"-runs={runs * STRESS}", "-timeout=60", corpus]
    done = subprocess.run(
        [*command, *options], cwd=folder, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    assert len(list(corpus.iterdir())) > len(seeds) > 0, "it reached nothing new"


@pytest.mark.parametrize(
    ("reader", "seeds", "runs"),
    [
        ("litmus", lambda: files("kconc_lab/litmus/library/*.litmus"), 2000),
        ("program", lambda: files("examples/*.syz", "tests/*/*/corpus/*.syz"), 400),
        ("description", descriptions, 300),
        ("report", lambda: [REPORT.encode()], 2000),
        ("trace", traces, 100),
    ],
)
def test_a_reader_takes_its_input_or_refuses_it(reader, seeds, runs, tmp_path):
    fuzz([sys.executable, HERE / "reader_fuzzer.py", reader], seeds(), runs, tmp_path)


def test_no_trace_upsets_the_sanitizers_in_the_native_core(tmp_path):
    native = ROOT / "kconc_lab/native"
    sources = [HERE / "trace_fuzzer.c", *native.glob("trace/*.c"), *native.glob("segments/*.c")]
    checks = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    flags = ["-g", "-Wall", "-Werror", f"-I{ROOT}", f"-I{ROOT}/kernel"]
    subprocess.run([tools.CLANG, *checks, *flags, *sources, "-o", tmp_path / "fuzzer"], check=True)
    fuzz([tmp_path / "fuzzer", "-max_len=2000"], traces(), 2000, tmp_path)
