import pytest

from kconc_lab import InputError, Scenario

SOURCE = "// café\nint x;\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_how_a_file_was_saved_changes_nothing(tmp_path, encoding, newline):
    (tmp_path / "s.c").write_text(SOURCE, encoding, newline=newline)
    assert Scenario.from_file(tmp_path / "s.c").source == SOURCE


def test_a_byte_that_is_not_utf8_keeps_its_meaning_in_c(tmp_path):
    (tmp_path / "s.c").write_text('// Jörg\nchar *s = "café";\n', "latin-1")
    assert Scenario.from_file(tmp_path / "s.c").source == '// J\\xf6rg\nchar *s = "caf\\xe9";\n'


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_wide_encoding_is_named(tmp_path, encoding):
    (tmp_path / "s.c").write_text(SOURCE, encoding)
    with pytest.raises(InputError, match=r"UTF-16.*save it as UTF-8"):
        Scenario.from_file(tmp_path / "s.c")


def test_a_binary_file_is_refused(tmp_path):
    (tmp_path / "s.c").write_bytes(b"\x7fELF\0\0")
    with pytest.raises(InputError, match="not text"):
        Scenario.from_file(tmp_path / "s.c")


@pytest.mark.parametrize("define", ["", "1X", "-o/tmp/x", "A B", "A=1\nB"])
def test_a_macro_must_look_like_one(define):
    with pytest.raises(InputError, match="NAME=VALUE"):
        Scenario(SOURCE, defines=[define])
