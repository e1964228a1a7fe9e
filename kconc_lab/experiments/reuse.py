"""Choosing the stored trials that need not run again, and saying so."""

import functools
from collections import Counter
from dataclasses import replace
from pathlib import Path

from kconc_lab.experiments import inputs, journal
from kconc_lab.experiments.plan import Plan, Trial
from kconc_lab.experiments.trial import TrialResult
from kconc_lab.system.progress import say

_OTHER_KEY = "the code, the target, a setting or the host has changed"


def reusable(plan: Plan, path: Path) -> dict[Trial, TrialResult]:
    """Take each trial whose key matches and whose inputs are as they were, unless it failed."""
    if not path.stat().st_size:
        return {}
    _, by_names, by_key = journal.read(path)
    stamp = functools.cache(inputs.stamp)

    def objection(result: TrialResult) -> str | None:
        if result.error:
            return "they failed"
        for name, then in result.inputs.items():
            if then == inputs.UNKNOWN:
                return f"what the {name} gave cannot be checked"
            if then != stamp(name):
                return f"the {name} has changed"
        return None

    reused, again = {}, Counter[tuple[str, str]]()
    for trial in plan.trials():
        if not (stored := by_key.get(trial.key)):
            if trial.names in by_names:
                again[trial.strategy.name, _OTHER_KEY] += 1
        elif reason := objection(stored):
            again[trial.strategy.name, reason] += 1
        else:
            reused[trial] = replace(stored, reused=True)
    for name, count in Counter(trial.strategy.name for trial in reused).items():
        say(f"{name}: reused {count} of its trials from {path}.")
    for (name, reason), count in again.items():
        say(f"{name}: running {count} of its trials again, since {reason}.")
    return reused
