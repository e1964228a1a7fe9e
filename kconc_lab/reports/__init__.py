"""Kernel reports: reading them, giving them titles, and comparing them."""
