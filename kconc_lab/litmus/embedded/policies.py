"""A schedule's policy, as the guest's runtime follows it."""

import random
from collections.abc import Sequence

from kconc_lab.core.errors import InputError
from kconc_lab.core.policy import Policy, Priorities, RandomSwitches


class Chooser:
    def __init__(self, policy: Policy, order: Sequence[int]) -> None:
        if not isinstance(policy, RandomSwitches | Priorities):
            raise InputError(
                "the embedded machine runs one thread at a time. Parallel runs need a live guest."
            )
        self._policy = policy
        self._ranking = list(order)
        self._visits = 0
        self._random = random.Random(policy.seed if isinstance(policy, RandomSwitches) else 0)

    def choose(self, thread: int, site: int, ready: Sequence[int]) -> int:
        """Say who goes on, now that the thread stands before this site."""
        policy = self._policy
        if site not in policy.sites:
            return thread
        if isinstance(policy, RandomSwitches):
            others = [other for other in ready if other != thread]
            switches = others and self._random.random() < dict(policy.odds)[site]
            return self._random.choice(others) if switches else thread
        self._visits += 1
        if self._visits in policy.drops:
            self._ranking.sort(key=lambda ranked: ranked == thread)
        return next(ranked for ranked in self._ranking if ranked in ready or ranked == thread)
