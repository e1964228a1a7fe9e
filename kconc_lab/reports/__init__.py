"""Kernel reports: reading them, giving them titles, and comparing them."""

from kconc_lab.reports.comparison import same_crash

__all__ = ["same_crash"]
