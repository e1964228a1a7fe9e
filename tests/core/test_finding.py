import json
from pathlib import Path

import pytest

from kconc_lab import Finding, InputError

VERSION_1 = Path(__file__).with_name("finding-v1.json")


def test_version_1_opens_whole_and_saves_back_the_same(tmp_path):
    finding = Finding.load(VERSION_1)
    assert (finding.kind, finding.report.stack[0].line) == ("reordering", 24)
    assert finding.steps()[0].startswith("thread0 holds its store of message")
    finding.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(VERSION_1.read_text())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_finding_saved_by_a_windows_editor_is_the_same(tmp_path, encoding):
    (tmp_path / "f.json").write_text(VERSION_1.read_text(), encoding, newline="\r\n")
    assert Finding.load(tmp_path / "f.json") == Finding.load(VERSION_1)
    assert Finding.is_in(tmp_path / "f.json")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda r: r.update(version=99), "version 99.*Upgrade"),
        (lambda r: r.update(version="1"), "version.*whole number"),
        (lambda r: r.pop("format"), "not a finding"),
        (lambda r: r.pop("report"), "missing.*report"),
        (lambda r: r["schedule"]["holds"][0]["point"].update(site="x"), r"holds\[0\].point.site"),
        (lambda r: r.update(sites=[]), "is not described"),
        (lambda r: r["schedule"].update(policy={"sites": [], "drops": []}), "damaged.*policy"),
    ],
)
def test_damage_is_named(tmp_path, damage, message):
    record = json.loads(VERSION_1.read_text())
    damage(record)
    (tmp_path / "f.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=message):
        Finding.load(tmp_path / "f.json")


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "f.json").write_text(VERSION_1.read_text().replace("message", "café"), "cp1252")
    with pytest.raises(InputError, match=r"f.json:\d+ has the byte 0xe9.*Save it as UTF-8"):
        Finding.load(tmp_path / "f.json")


def test_half_a_file_is_refused(tmp_path):
    (tmp_path / "f.json").write_text(VERSION_1.read_text()[:200])
    with pytest.raises(InputError, match="not JSON"):
        Finding.load(tmp_path / "f.json")
