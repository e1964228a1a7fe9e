"""What runs inside a Dask worker. Each has one child process for each pool that uses it."""

import tempfile
import threading
from pathlib import Path
from typing import Any

from distributed import get_worker

from kconc_lab.building import imported
from kconc_lab.building.archive import import_kernel
from kconc_lab.core.errors import KconcError
from kconc_lab.system.paths import cache_folder
from kconc_lab.workers.child import WorkerProcess

# A pool whose own process was killed never says that it is done.
_IDLE_SECONDS = 120

_processes: dict[tuple[str, str], WorkerProcess] = {}
_timers: dict[tuple[str, str], threading.Timer] = {}
_processes_lock = threading.Lock()


class LacksKernel:
    """The answer of a worker that must be sent the kernel first."""


def kernel_folder(kernel_hash: str) -> str | None:
    """Find a kernel that was built here, or shipped here."""
    if (built := cache_folder() / "kernels" / kernel_hash).exists():
        return str(built)
    try:
        shipped = imported.find(f"shipped-{kernel_hash}")
    except KconcError:
        return None
    return str(shipped.folder) if shipped else None


def install_kernel(kernel_hash: str, archive: bytes) -> None:
    with tempfile.TemporaryDirectory(prefix="kconc-") as folder:
        (file := Path(folder, "kernel.zip")).write_bytes(archive)
        import_kernel(file, name=f"shipped-{kernel_hash}")


def run_job(pool: str, pickled: bytes, kernel_hash: str | None, patience: float) -> Any:
    key = pool, get_worker().address
    folder = kernel_folder(kernel_hash) if kernel_hash else None
    if kernel_hash and not folder:
        return LacksKernel()
    with _processes_lock:
        if timer := _timers.pop(key, None):
            timer.cancel()
        process = _processes.get(key) or _processes.setdefault(key, WorkerProcess())
    try:
        return process.run(pickled, folder, patience)
    finally:
        _timers[key] = timer = threading.Timer(_IDLE_SECONDS, _close, [key])
        timer.daemon = True
        timer.start()


def close_pool(pool: str) -> None:
    for key in [key for key in list(_processes) if key[0] == pool]:
        _close(key)


def _close(key: tuple[str, str]) -> None:
    with _processes_lock:
        _timers.pop(key, None)
        if process := _processes.pop(key, None):
            process.close()
