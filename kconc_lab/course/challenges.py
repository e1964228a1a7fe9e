"""A task on a litmus test: reach its outcome, or forbid it."""

import os
import re
from pathlib import Path

from kconc_lab.core.errors import InputError
from kconc_lab.course.answers import Answer, as_answer, as_test
from kconc_lab.course.verdicts import Verdict, judge_fix, judge_run, lowest_cost
from kconc_lab.litmus import Test
from kconc_lab.litmus.embedded import Stepper
from kconc_lab.litmus.goals import asking_for

_TASKS = {
    "break": "Under {model}, find a run that ends in {outcome}.",
    "fix": "Add barriers so that LKMM forbids {outcome}.",
    "cheapest": "Add the cheapest barriers with which LKMM forbids {outcome}.",
}


class Challenge:
    """`goal` is "break", "fix" or "cheapest". One that has no solution is refused.

    `test` is a litmus test, its text, its file or its name in the library. `model` is what
    "break" steps as: oemu, pso, tso or sc. `text` is shown to the student.
    """

    def __init__(
        self,
        name: str,
        goal: str,
        test: Test | str | os.PathLike[str],
        *,
        model: str = "oemu",
        text: str = "",
    ) -> None:
        # It names a file, on systems that may ignore case.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
            raise InputError(
                f"{name!r} cannot name a challenge. Use small letters, digits, - and _."
            )
        if goal not in _TASKS:
            raise InputError(f"challenge {name}: {goal!r} is no goal. Use {', '.join(_TASKS)}.")
        if goal != "break" and model != "oemu":
            raise InputError(f"challenge {name}: LKMM judges every fix. Leave out the model.")
        self.name, self.goal, self.model, self.text = name, goal, model, text.strip()
        try:
            self.test = as_test(test, f"{name}.litmus")
            stepper = Stepper(self.test, model=model)
            if goal == "break":
                stepper.go_to()
            else:
                self._lowest_cost = lowest_cost(self.test)
        except InputError as error:
            raise InputError(f"challenge {name}: {error}") from None

    def check(self, answer: object, *, save: str | os.PathLike[str] | None = None) -> Verdict:
        """Judge an answer and, if `save` names a folder, keep it there as NAME.json.

        An answer is a workbench or stepper, its moves, a Schedule, a Run or a Finding, an edited
        litmus test, or barriers to add. A saved solution is only ever replaced by another.
        """
        given = as_answer(answer, self.name, self.test, self.model)
        verdict = self._judge(given)
        if save is None:
            return verdict
        path = Path(save, f"{self.name}.json")
        if self._is_solved_in(path) and not verdict.solved:
            return Verdict(False, f"{verdict.message}\nYour earlier solution stays in {path}.")
        given.save(path)
        return Verdict(verdict.solved, f"{verdict.message}\nSaved in {path}.")

    def __repr__(self) -> str:
        outcome = asking_for(self.test, None).condition.text
        task = _TASKS[self.goal].format(model=self.model, outcome=outcome)
        return "\n".join(filter(None, (f"Challenge {self.name}", self.text, task)))

    def _judge(self, answer: Answer) -> Verdict:
        if self.goal == "break":
            return judge_run(self.test, self.model, answer)
        return judge_fix(self.test, self._lowest_cost if self.goal == "cheapest" else None, answer)

    def _is_solved_in(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return False
        try:
            earlier = Answer.load(path)
            if earlier.challenge == self.name:
                return self._judge(earlier).solved
        except InputError:
            pass
        raise InputError(
            f"{path} holds something other than an answer to {self.name}, so nothing was saved. "
            "Move it away, or save in another folder."
        )
