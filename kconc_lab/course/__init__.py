"""Challenges on litmus tests, judged by outcome. docs/teaching.md is the manual.

>>> mend = Challenge("mend", "cheapest", "MP")
>>> mend.check(["smp_wmb@MP.litmus:10", "smp_rmb@MP.litmus:16"]).solved
True
"""

from kconc_lab.course.catalogue import challenge
from kconc_lab.course.challenges import Challenge
from kconc_lab.course.grading import Mark, grade
from kconc_lab.course.judging import Feedback

__all__ = ["Challenge", "Feedback", "Mark", "challenge", "grade"]
