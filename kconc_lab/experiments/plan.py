"""What a comparison runs, and on what: enough to repeat it."""

from collections.abc import Iterator
from dataclasses import dataclass

from kconc_lab.experiments.fingerprint import digest
from kconc_lab.hunting.target import Target


@dataclass(frozen=True)
class Subject:
    """`kind` is a case's, or "" for any other target."""

    name: str
    kind: str
    target: Target

    @property
    def is_litmus(self) -> bool:
        return self.target.scenario.is_litmus


@dataclass(frozen=True)
class Code:
    """A strategy or a metric. `given` is its name or FILE.py:Name, or "" for a Python object."""

    name: str
    given: str
    fingerprint: str


@dataclass(frozen=True)
class Environment:
    """`kernel` is the guest kernel's hash. It, `linux` and `qemu` are "" if no guest is used."""

    kconc_lab: str
    python: str
    kernel: str
    linux: str
    qemu: str
    host: str


@dataclass(frozen=True)
class Slot:
    """One trial. Its key covers all that its outcome depends on."""

    key: str
    subject: Subject
    strategy: Code
    seed: int

    @property
    def names(self) -> tuple[str, str, int]:
        return self.subject.name, self.strategy.name, self.seed


@dataclass(frozen=True)
class Plan:
    subjects: tuple[Subject, ...]
    strategies: tuple[Code, ...]
    metric: Code
    seeds: tuple[int, ...]
    runs: int
    timeout: float
    jobs: int
    kernel: str
    environment: Environment

    def slots(self) -> Iterator[Slot]:
        where = self.environment
        shared = [*_identity(self.metric), self.runs, self.timeout, where.kconc_lab]
        for subject in self.subjects:
            target, scenario = subject.target, subject.target.scenario
            what = [
                scenario.source,
                scenario.defines,
                scenario.reverts,
                target.without,
                target.added,
            ]
            common = digest(
                [subject.name, *what, *shared, "" if subject.is_litmus else where.kernel]
            )
            for strategy in self.strategies:
                for seed in self.seeds:
                    key = digest([common, *_identity(strategy), seed])
                    yield Slot(key, subject, strategy, seed)


def _identity(code: Code) -> tuple[str, str]:
    return code.name, code.fingerprint
