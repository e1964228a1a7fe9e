"""From a kernel to a guest that waits for its first scenario."""

import contextlib
import mmap
import os
from collections.abc import Iterator

from kconc_lab.building import tools
from kconc_lab.building.kernel import Kernel
from kconc_lab.core.errors import GuestError
from kconc_lab.guest import qemu
from kconc_lab.guest.home import Home
from kconc_lab.guest.link import Link
from kconc_lab.guest.session import Session
from kconc_lab.guest.snapshots import CachedSnapshot
from kconc_lab.system.tether import Tethered


def end(process: Tethered, home: Home, owner: int) -> None:
    """End QEMU and remove its folder, if this process is the owner."""
    # A forked child runs its parent's finalisers too.
    if os.getpid() == owner:
        process.end()
        home.remove()


@contextlib.contextmanager
def ended_on_failure(process: Tethered, home: Home) -> Iterator[None]:
    """A notebook keeps the last traceback, and with it a guest that nobody owns yet."""
    try:
        yield
    except BaseException:
        end(process, home, os.getpid())
        raise


def start(kernel: Kernel, home: Home, parallel: bool) -> Tethered:
    """Start from the cached snapshot. If there is none, or QEMU refuses it, boot and keep one."""
    tools.require(tools.TO_BOOT)
    snapshot = qemu.snapshot_of(kernel)
    if resumed := _resume(kernel, home, parallel, snapshot):
        return resumed
    booted = _launch(kernel, home, parallel, snapshot, resume=False)
    if not snapshot.was_kept:
        return booted
    # A guest that resumed is restored in half the time.
    end(booted, home, os.getpid())
    resumed = _resume(kernel, home, parallel, snapshot)
    return resumed or _launch(kernel, home, parallel, snapshot, resume=False)


def _resume(
    kernel: Kernel, home: Home, parallel: bool, snapshot: CachedSnapshot
) -> Tethered | None:
    if os.access(snapshot.memory, os.R_OK):
        with contextlib.suppress(GuestError, OSError):
            return _launch(kernel, home, parallel, snapshot, resume=True)
    return None


def _launch(
    kernel: Kernel, home: Home, parallel: bool, snapshot: CachedSnapshot, *, resume: bool
) -> Tethered:
    process = qemu.launch(kernel, home, parallel, snapshot if resume else None)
    with ended_on_failure(process, home), home.in_use():
        if not (record := home.record()):
            raise home.failure("QEMU ended at once. Run `kconc doctor`.")
        with contextlib.closing(Link(home, record)) as link:
            Session(home, link).finish_boot(has_snapshot=resume)
        if not resume:
            with (
                record.open(record.image_fd, "r") as image,
                mmap.mmap(image.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as memory,
            ):
                snapshot.copy_from(home, memory)
        # With no name, it goes when QEMU does.
        home.disk.unlink()
    return process
