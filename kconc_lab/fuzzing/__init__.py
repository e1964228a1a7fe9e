"""Bursts that find their own programs, and their own pairs of calls to race."""
