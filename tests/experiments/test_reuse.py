"""Which stored trials a comparison takes from `out`."""

import os
import subprocess
import sys

import pytest

from kconc_lab import Comparison, Scenario, compare, repeat_comparison
from kconc_lab.experiments.fingerprint import fingerprint

CELL = """\
import collections, dataclasses, enum, functools, re
import numpy as np
from kconc_lab import Schedule, Strategy
{}
class Mine(Strategy):
    def propose(self):
        return used
"""
# Each defines `used`, with N in one place.
USES = [
    "def used(depth=N): pass",
    "def used(*, depth=N): pass",
    "used = range(N)",
    "used = np.zeros(5000); used[2500] = N",
    "used = functools.partial(max, N)",
    "used = functools.partial(lambda depth: 0, depth=N)",
    "used = (lambda depth: lambda: depth)(N)",
    "depth = N\ndef inner(): return [depth for _ in 'a']\ndef used(): return inner()",
    "class used:\n    depth = N",
    "class Base:\n    @staticmethod\n    def f(): return N\nclass used(Base): pass",
    "class used:\n    depth = property(lambda self: N)",
    "class Box:\n    __slots__ = ('n',)\nused = Box(); used.n = N",
    "@dataclasses.dataclass\nclass used:\n    depth: int = N",
    "class used(enum.Enum):\n    DEPTH = N",
    "used = {'steps': [lambda: N]}",
    "used = {'load', 'store', 'lock', 'N'}",
    "def used(kind): return kind in {'load', 'store', 'N'}",
    "used = collections.deque(maxlen=N)",
    "used = re.compile('a{N}')",
    "used = np.random.default_rng(N)",
    "used = 'N'.join",
    "def used(): pass\nused.depth = N",
]


def cell(use, number, file="cell"):
    names = {"__name__": "__main__"}
    exec(compile(CELL.format(use.replace("N", str(number))), file, "exec"), names)
    return names["Mine"]


@pytest.mark.parametrize("use", USES)
def test_a_fingerprint_changes_with_all_that_a_class_uses(use):
    first = fingerprint(cell(use, 2))
    assert first == fingerprint(cell(f"\n# Run again.\n{use}", 2, "another cell"))
    assert first != fingerprint(cell(use, 3))


def test_a_fingerprint_is_the_same_in_another_process():
    cells = [CELL.format(use.replace("N", "2")) for use in USES]
    code = (
        "from kconc_lab.experiments.fingerprint import fingerprint\n"
        f"for cell in {cells!r}: exec(cell); print(fingerprint(Mine))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second


FILE = """\
import importlib, json, os, pathlib, subprocess
from kconc_lab import Strategy
{}
class Mine(Strategy):
    made = 0

    def propose(self):
        self.made += 1
        return self.base if self.made <= int({}) else None

    def observe(self, run):
        run.events
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Earlier comparisons have added their files' folders.
    monkeypatch.setattr(
        sys, "path", [p for p in sys.path if not p.startswith(str(tmp_path.parent))]
    )
    yield tmp_path
    sys.modules.pop("neighbour", None)


def compared():
    result = compare("MP", ["mine.py:Mine", "pct"], trials=1, runs=9, out="out.jsonl")
    assert not result.errors
    return result.trials["runs"][0], result.reused


@pytest.mark.parametrize(
    ("top", "depth", "changed"),
    [
        ("import neighbour", "neighbour.DEPTH", "neighbour.py"),
        ("", "importlib.import_module('neighbour').DEPTH", "neighbour.py"),
        ("DEPTH = json.load(open('depth.json'))", "DEPTH", "depth.json"),
        ("", "len(list(pathlib.Path('marks').iterdir()))", "marks"),
        ("", "os.getenv('DEPTH')", "DEPTH"),
    ],
)
def test_what_a_strategy_reads_is_watched(folder, monkeypatch, capsys, top, depth, changed):
    def set_depth(number):
        (folder / "neighbour.py").write_text(f"DEPTH = {number}{' ' * number}")
        (folder / "depth.json").write_text(str(number))
        for mark in range(number):
            (folder / "marks" / str(mark)).mkdir(parents=True, exist_ok=True)
        monkeypatch.setenv("DEPTH", str(number))

    (folder / "mine.py").write_text(FILE.format(top, depth))
    set_depth(2)
    assert compared() == (2, {})
    assert compared() == (2, {"mine.py:Mine": 1, "pct": 1})
    assert "mine.py:Mine: reused 1 of its trials from out.jsonl" in capsys.readouterr().err
    set_depth(3)
    assert compared() == (3, {"pct": 1})
    assert f"{changed} has changed" in capsys.readouterr().err
    assert "reused from an earlier comparison: 1 of pct" in repr(Comparison.load("out.jsonl"))


def test_files_in_two_folders_each_get_their_own_neighbours(folder):
    for depth in "23":
        (folder / depth).mkdir()
        (folder / depth / "neighbour.py").write_text(f"DEPTH = {depth}")
        (folder / depth / "mine.py").write_text(FILE.format("import neighbour", "neighbour.DEPTH"))
    result = compare("MP", ["2/mine.py:Mine", "3/mine.py:Mine"], trials=2)
    assert result.trials["runs"].tolist() == [2, 2, 3, 3]


def test_a_repeat_into_its_own_file_only_finishes_it(folder):
    (folder / "mine.py").write_text(FILE.format("def size(run): return [1]", 2))
    compare("MP", "mine.py:Mine", trials=2, metric="mine.py:size", out="out.jsonl")
    assert repeat_comparison("out.jsonl", out="out.jsonl").reused == {"mine.py:Mine": 2}


def test_a_strategy_that_asks_another_program_is_never_reused(folder, capsys):
    (folder / "mine.py").write_text(FILE.format("", "subprocess.check_output(['echo', '2'])"))
    compared()
    assert compared() == (2, {"pct": 1})
    assert "cannot be checked" in capsys.readouterr().err


def test_an_edit_during_a_comparison_mixes_no_trials(folder):
    edit = "open(__file__, 'a').write('#') if self.random.random() < 0.2 else 1"
    (folder / "mine.py").write_text(FILE.format("", edit))
    result = compare("MP", "mine.py:Mine", trials=3)
    assert result.trials["error"].isna().tolist() == [True, True, False]
    assert "edited during the comparison" in result.errors[0]


@pytest.mark.live
def test_a_targets_own_header_is_watched(folder):
    source = (
        f'#include <kconc.h>\n#include "{folder}/limit.h"\n'
        "void thread0(void) { KCONC_ASSERT(LIMIT < 2); }\nvoid thread1(void) {}\n"
    )
    for limit, reused in ((1, {}), (1, {"pct": 1}), (2, {})):
        (folder / "limit.h").write_text(f"#define LIMIT {limit}\n")
        result = compare(Scenario(source), "pct", trials=1, runs=2, out="out.jsonl")
        assert (result.reused, result.trials["found"][0]) == (reused, limit == 2)
