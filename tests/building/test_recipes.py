"""What a kernel's name stands for, as one build follows another."""

import json

import pytest

from kconc_lab import BuildError, InputError
from kconc_lab.building import builder
from kconc_lab.building.builder import build
from kconc_lab.building.recipe import Recipe


@pytest.fixture(autouse=True)
def nothing_is_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("KCONC_CACHE", str(tmp_path))
    monkeypatch.setattr(builder, "_realise", lambda recipe, *edits: None)


def test_instrumenting_more_keeps_the_source_and_the_earlier_paths(tmp_path):
    build(tmp_path, instrument=["mm/mmap.c"])
    build(instrument=["lib/sort.c"])
    build()
    assert Recipe.named("default") == Recipe(str(tmp_path), "", ("lib/sort.c", "mm/mmap.c"))


def test_a_new_source_or_a_reset_starts_afresh(tmp_path):
    build(instrument=["mm/mmap.c"])
    build(tmp_path)
    assert Recipe.named("default") == Recipe(str(tmp_path))
    build(reset=True)
    assert Recipe.named("default") == Recipe()


def test_a_failed_build_leaves_the_recipe(tmp_path, monkeypatch):
    def fail(recipe):
        raise BuildError("no")

    build(tmp_path, name="mine")
    monkeypatch.setattr(builder, "_realise", fail)
    with pytest.raises(BuildError):
        build(instrument=["mm/mmap.c"], name="mine")
    assert Recipe.named("mine") == Recipe(str(tmp_path))


def test_version_1_opens_and_a_newer_or_damaged_file_is_refused(tmp_path):
    file = tmp_path / "recipes/mine.json"
    file.parent.mkdir()
    saved = {"format": 1, "source": "/linux", "config": "CONFIG_A=y", "instrument": ["mm"]}
    file.write_text(json.dumps(saved))
    assert Recipe.named("mine") == Recipe("/linux", "CONFIG_A=y", ("mm",))
    file.write_text(json.dumps(saved | {"format": 2}))
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        Recipe.named("mine")
    for text in (json.dumps(saved | {"instrument": "mm"}), "{", "[]"):
        file.write_text(text)
        with pytest.raises(InputError, match="kconc build --reset --name mine"):
            Recipe.named("mine")
    build(name="mine", reset=True)
    assert Recipe.named("mine") == Recipe()
