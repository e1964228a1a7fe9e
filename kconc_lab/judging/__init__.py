"""Exact LKMM as the judge of a run: its cycles, and their export as litmus tests."""
