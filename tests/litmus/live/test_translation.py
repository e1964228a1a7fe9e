"""What needs no guest: the C that a test becomes, and the tests that are refused."""

import json

import pytest
from litmus.build import text

from kconc_lab import InputError, litmus
from kconc_lab.cli import main
from kconc_lab.litmus.live import refusal
from kconc_lab.litmus.live.translation import translate

REFUSED = {
    "at most 4 threads": text(*["W x 1;"] * 5),
    "at most 64 stores": text("W x 1;" * 65),
    "as a spinlock and as a variable": text("spin_lock(x); spin_unlock(x);", "W x 1;"),
    "must end in its own thread": text("r0 = srcu_down_read(x); srcu_up_read(x, r0);"),
    "the register that srcu_read_lock": text("r0 = srcu_read_lock(x); srcu_read_unlock(x, 0);"),
}


def test_no_text_of_the_test_reaches_the_compiler():
    test = litmus.parse(
        'C mine*/#include"mine"\n{ int *mine_p = mine_x; }\n'
        "P0(int *mine_x, int **mine_p) {\n"
        "  int *mine_r = READ_ONCE /* mine */ (*mine_p); (*mine_r) = mine_unset; // mine\n}\n"
        "exists (0:mine_r=mine_x)",
        'mine".litmus',
    )
    scenario = translate([test]).scenario
    assert "READ_ONCE(cell->word)" in scenario.source
    assert "mine" not in scenario.source + scenario.name


@pytest.mark.parametrize("message", REFUSED)
def test_what_a_kernel_cannot_run_is_refused(message):
    error = refusal(litmus.parse(REFUSED[message], "my.litmus"))
    assert str(error).startswith("my.litmus")
    assert message in str(error)


def test_the_library_can_run_live():
    assert [name for name in litmus.shapes() if refusal(litmus.load(name))] == []


def test_refused_files_need_no_guest(tmp_path, capsys):
    large = tmp_path / "large.litmus"
    large.write_text(REFUSED["at most 4 threads"])
    assert main(["litmus", "--live", "--json", "--guest", "absent", str(large), "unknown"]) == 2
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert "at most 4 threads" in first["error"]
    assert second["file"] == "unknown"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"live": True}, "live takes a guest"), ({"live": object(), "model": "sc"}, "only oemu")],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(InputError, match=message):
        litmus.check(litmus.load("MP"), **options)
