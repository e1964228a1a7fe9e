"""Processes that run jobs, each with a guest: on this machine, or on a Dask cluster."""
