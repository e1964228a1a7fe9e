"""Merging the user's kernel configuration with ours, and saying what did not survive."""

import re
from dataclasses import dataclass

from kconc_lab.core.errors import InputError
from kconc_lab.system.paths import bundled

Options = dict[str, str]

_SET = re.compile(r"(CONFIG_\w+)\s*=\s*(\".*\"|[^\s#]*)\s*(?:#.*)?")
_UNSET = re.compile(r"#\s*(CONFIG_\w+)\s+is\s+not\s+set")
_WHOLE_CONFIG_MIN_OPTIONS = 500
# Kconfig works these out from the compiler and the architecture; nobody chose them.
_DERIVED = re.compile(r"CONFIG_(ARCH|AS|CC|CLANG|GCC|GENERIC|HAVE|LD|LLD|NEED|PAHOLE|RUSTC|TOOLS)_")


@dataclass(frozen=True)
class Dropped:
    """An option that the user asked for and the built kernel does not have."""

    option: str
    wanted: str
    reason: str

    def __str__(self) -> str:
        return f"{self.option}={self.wanted}: {self.reason}"


def parse(text: str, name: str = ".config") -> Options:
    """Read a fragment or a whole .config. An option that is not set has the value n."""
    options = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if unset := _UNSET.fullmatch(line):
            options[unset[1]] = "n"
        elif assigned := _SET.fullmatch(line):
            options[assigned[1]] = assigned[2] or "n"
        elif line and not line.startswith("#"):
            raise InputError(
                f"{name}:{number}: expected CONFIG_NAME=value or a comment, not {line[:60]!r}."
            )
    return options


def render(options: Options) -> str:
    """Write options as Kconfig reads them."""
    return "".join(
        f"# {option} is not set\n" if value == "n" else f"{option}={value}\n"
        for option, value in options.items()
    )


def _ours(name: str) -> Options:
    return parse((bundled("kernel") / "config" / f"{name}.config").read_text())


@dataclass(frozen=True)
class Request:
    """The user's configuration: a fragment on top of ours, or a whole one in its place."""

    text: str

    @property
    def is_whole(self) -> bool:
        generated = "Automatically generated file" in self.text
        return generated or len(parse(self.text)) >= _WHOLE_CONFIG_MIN_OPTIONS

    def merged(self) -> Options:
        """Give the options to hand to Kconfig. The guest loads no module but a scenario."""
        module = "n" if self.is_whole else "y"
        wanted = {key: module if value == "m" else value for key, value in parse(self.text).items()}
        layers = [{} if self.is_whole else _ours("base"), wanted, _ours("required")]
        # Of two members of a choice, Kconfig takes the later.
        merged: Options = {}
        for layer in layers:
            merged = {key: value for key, value in merged.items() if key not in layer} | layer
        return merged

    def dropped(self, final: Options) -> list[Dropped]:
        """Compare what was asked for with the .config that Kconfig made of it."""
        required, whole = _ours("required"), self.is_whole
        found = []
        for option, wanted in parse(self.text).items():
            got = final.get(option, "n")
            if got == wanted or (wanted, got) == ("m", "y"):
                continue
            if whole and (wanted == "n" or _DERIVED.match(option)):
                continue
            if option in required:
                reason = f"the guest needs {required[option]}"
            elif whole and wanted == "m":
                reason = "a module; set it to y to have it built in"
            elif got != "n":
                reason = f"other options make it {got}"
            else:
                reason = "unknown in this tree, or it depends on an option that is off"
            found.append(Dropped(option, wanted, reason))
        # A distribution's thousands of modules come first, so that the rest stay on the screen.
        return sorted(found, key=lambda item: item.wanted != "m")


def lost_essentials(final: Options) -> list[str]:
    """List the options that the guest cannot do without, and Kconfig did not grant."""
    essential = ("SMP", "PVH", "MODULES", "KASAN_GENERIC", "PROVE_LOCKING", "DEBUG_LIST")
    return [name for name in essential if final.get(f"CONFIG_{name}") != "y"]
