import pytest

from kconc_lab import InputError
from kconc_lab.building import kconfig

WHOLE = "# Automatically generated file; DO NOT EDIT.\n"


def test_spacing_and_comments_change_nothing():
    text = '  CONFIG_A = y  # why\n#CONFIG_B  is not set\n\nCONFIG_C="a # b"\n# words\n'
    assert kconfig.parse(text) == {"CONFIG_A": "y", "CONFIG_B": "n", "CONFIG_C": '"a # b"'}


def test_a_stray_line_is_named():
    with pytest.raises(InputError, match=r"my\.config:2: .*'IPV6=y'"):
        kconfig.parse("CONFIG_A=y\nIPV6=y\n", "my.config")


def test_a_fragment_goes_on_top_of_ours_and_builds_its_modules_in():
    merged = kconfig.Request("CONFIG_IPV6=m\nCONFIG_KEYS=n\nCONFIG_KASAN=n\n").merged()
    assert [merged[f"CONFIG_{name}"] for name in ("IPV6", "KEYS", "INET", "KASAN")] == list("ynyy")


def test_a_whole_config_replaces_ours_but_for_what_the_guest_needs():
    merged = kconfig.Request(f"{WHOLE}CONFIG_IPV6=y\nCONFIG_SCTP=m\n").merged()
    assert [merged.get(f"CONFIG_{name}") for name in ("IPV6", "SCTP", "KEYS", "KASAN")] == [
        "y",
        "n",
        None,
        "y",
    ]


def test_what_was_dropped_is_listed_with_a_reason():
    asked = (
        "CONFIG_IPV6=y\nCONFIG_SCTP=m\nCONFIG_RANDOMIZE_BASE=y\nCONFIG_ARM64=y\nCONFIG_CC_IS_GCC=y"
    )
    dropped = kconfig.Request(WHOLE + asked).dropped({"CONFIG_IPV6": "y"})
    assert [str(item).split(",")[0].split(";")[0] for item in dropped] == [
        "CONFIG_SCTP=m: a module",
        "CONFIG_RANDOMIZE_BASE=y: the guest needs n",
        "CONFIG_ARM64=y: unknown in this tree",
    ]


def test_paravirtual_spinlocks_stay_off_since_their_unlock_is_not_seen():
    request = kconfig.Request("CONFIG_PARAVIRT=y\nCONFIG_PARAVIRT_SPINLOCKS=y\n")
    assert kconfig.render(request.merged()).count("CONFIG_PARAVIRT_SPINLOCKS=y") == 0
    assert "CONFIG_PARAVIRT=y" in kconfig.render(request.merged())
