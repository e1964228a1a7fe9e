import dataclasses

import pytest

from kconc_lab import BuildError
from kconc_lab.guest import probe

pytestmark = pytest.mark.live


def test_every_lock_atomic_and_barrier_is_seen(guest):
    assert probe.has_passed(guest.kernel)
    assert probe.unseen_in(guest.run(probe.scenario())) == []


def test_a_kernel_whose_unlock_is_assembly_is_refused(guest, monkeypatch):
    real = probe.scenario()
    unlock = 'asm volatile("movb $0, %0" : "=m" (*(lock)))'
    hidden = f"#undef arch_spin_unlock\n#define arch_spin_unlock(lock) {unlock}"
    source = real.source.replace("static int probe_wants;", f"{hidden}\nstatic int probe_wants;")
    monkeypatch.setattr(probe, "scenario", lambda: dataclasses.replace(real, source=source))
    with pytest.raises(BuildError, match=r"correct code: arch_spin_unlock\(&arch_lock\)\. Build"):
        probe.require_orders_seen(guest, guest.kernel)
