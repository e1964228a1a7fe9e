"""A build that ends with the probe."""

import os
from collections.abc import Iterable

from kconc_lab.building import builder, tools
from kconc_lab.building.kernel import Kernel
from kconc_lab.building.recipe import DEFAULT_NAME
from kconc_lab.guest import probe
from kconc_lab.guest.guest import Guest


def build(
    source: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    instrument: Iterable[str] = (),
    name: str = DEFAULT_NAME,
    reset: bool = False,
) -> Kernel:
    """Build a guest kernel, or find it in the cache, and remember its recipe under `name`.

    `source` is a Linux tree or tarball, by default Debian's. `config` is a fragment or a
    whole .config. `instrument` adds files or folders to those that are traced. With no
    `source`, `config` or `reset`, a name that is already known keeps its recipe, and adds to it.

    A new kernel is booted, to prove that its locks and barriers are seen. With no QEMU here,
    its first guest does that.
    """
    kernel = builder.build(source, config=config, instrument=instrument, name=name, reset=reset)
    if not probe.has_passed(kernel) and not tools.missing(tools.TO_BOOT):
        Guest.boot(kernel=kernel).close()
    return kernel
