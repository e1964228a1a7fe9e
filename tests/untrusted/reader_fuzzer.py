"""For atheris: `python reader_fuzzer.py READER [libFuzzer's options]`.

A reader may take its input, or refuse it with a KconcError. Anything else is a failure.
"""

import contextlib
import sys

import atheris

# Only the readers are watched: instrumenting a module takes time.
WATCHED = {
    "litmus": ["kconc_lab.litmus.reader"],
    "program": ["kconc_lab.programs"],
    "description": ["kconc_lab.programs"],
    "report": ["kconc_lab.reports"],
    "trace": ["kconc_lab.trace", "kconc_lab.strategies"],
}


def litmus():
    from kconc_lab.litmus.reader import parse

    return lambda data: parse(text_in(data))


def program():
    from kconc_lab.guest.image import image_of
    from kconc_lab.programs.program import Program

    def read(data):
        program = Program.parse(text_in(data))
        source = program.scenario().source
        try:
            again = Program.parse(source)
        except Exception as error:
            raise AssertionError(f"we cannot read what we wrote:\n{source}") from error
        assert str(again) == str(program)
        image_of(program.calls, program.name)

    return read


def description():
    from kconc_lab.programs.descriptions import Descriptions

    return lambda data: Descriptions(text_in(data)).own_calls()


def report():
    from kconc_lab.core.site import Frame
    from kconc_lab.reports.console import parse_report
    from kconc_lab.reports.expected import Expected

    def read(data):
        text = text_in(data)
        console = "".join(f"[    1.000000] {line}\n" for line in text.splitlines())
        found = parse_report(console, lambda address: [Frame(address.function)])
        expected = Expected.parse(text, "a report")
        if found:
            expected.likeness(found)

    return read


def trace():
    from kconc_lab.core.run import Run
    from kconc_lab.core.scenario import Scenario
    from kconc_lab.core.schedule import Schedule
    from kconc_lab.core.site import Site
    from kconc_lab.native._trace import ffi
    from kconc_lab.native.events import decode
    from kconc_lab.strategies.default import Combined

    def site(number):
        return Site(number, "load", "plain", 8, "", (), True)

    def read(data):
        raw = ffi.from_buffer("struct kconc_event[]", data)
        events, strategy = decode(raw, len(raw), 2), Combined(Schedule(), 0)
        for _ in range(4):
            if schedule := strategy.propose():
                strategy.observe(Run(Scenario("", "a.c"), schedule, 2, events, site))

    return read


def text_in(data):
    return data.decode(errors="replace")


def main():
    name = sys.argv.pop(1)
    with atheris.instrument_imports(include=WATCHED[name]):
        read = globals()[name]()
    from kconc_lab.core.errors import KconcError

    def attempt(data):
        with contextlib.suppress(KconcError):
            read(data)

    atheris.Setup(sys.argv, attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
