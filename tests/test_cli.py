"""Commands that answer without a guest."""

import os

import pytest
from support import MAILBOX, kconc, kconc_json


def test_doctor_names_what_is_missing_and_the_command_that_installs_it():
    status, answer = kconc_json("doctor", env={"PATH": "/nonexistent"})
    assert (status, answer["ok"]) == (2, False)
    assert "qemu-system-x86_64" in answer["missing"]
    assert "apt-get install" in answer["install"]
    assert {"qemu-system-x86", "clang-19"} <= set(answer["install"].split())


def test_a_missing_tool_stops_a_hunt_with_the_command_that_installs_it():
    done = kconc("hunt", MAILBOX, env={"PATH": "/nonexistent"})
    assert done.returncode == 2
    assert "apt-get install" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["hunt", "absent.c"], "absent.c"),
        (
            ["hunt", MAILBOX, "--strategy", "magic"],
            "no strategy 'magic'. Use default, complete, ozz",
        ),
        (["hunt", MAILBOX, "--runs", "0"], "above 0"),
        (["hunt", MAILBOX, "--save", "no/such/folder/f.json"], "cannot write"),
        (["hunt", MAILBOX, "--save", MAILBOX], "overwrite the input"),
        (["hunt", MAILBOX, "--kernel", "absent"], "kconc build --name absent"),
        (["hunt", MAILBOX, "--guest", "../x"], "cannot name a guest"),
        (["hunt", MAILBOX, "--timeout", "0"], "not between 0 and 3600"),
        (["compare", "--repeat", "trials.jsonl", "--runs", "5"], "Leave them out"),
        (["replay", MAILBOX], "not a finding"),
        (["build", "--config", MAILBOX], "mailbox.c:1: expected CONFIG_"),
        (["guest", "stop"], "name the guest"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(arguments, message):
    done = kconc(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_lab_copies_the_notebooks_and_overwrites_nothing(tmp_path):
    folder = tmp_path / "my notebooks"
    _, answer = kconc_json("lab", folder, "--copy-only")
    notebook = folder / answer["notebook"]
    assert "%load_ext kconc_lab" in notebook.read_text()
    lesson, lost, *_ = sorted(folder.glob("course/*.ipynb"))
    notebook.write_text("my work")
    lesson.write_text("my answers")
    lost.unlink()
    kconc_json("lab", folder, "--copy-only")
    assert (notebook.read_text(), lesson.read_text()) == ("my work", "my answers")
    assert lost.exists()


def test_doctor_objects_to_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    status, answer = kconc_json("doctor", env=os.environ | {"KCONC_CACHE": tmp_path / "file/cache"})
    assert status == 2
    assert "cannot be written" in " ".join(answer["problems"])
