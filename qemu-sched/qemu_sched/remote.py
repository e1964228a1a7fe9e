"""A client for the part of the GDB remote protocol that scheduling needs, on x86-64."""

from __future__ import annotations

import re
import select
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

_REPLY_SECONDS = 30
_PACKET = re.compile(rb"\$([^#]*)#..", re.DOTALL)
# Once gdb itself has been attached, QEMU names the process too, and wants it named on leaving.
_STOP = re.compile(r"T(?P<signal>\w\w)thread:(p\w+\.)?(?P<thread>\w+);(?P<watch>.*watch:)?")
_SIGTRAP = 5


class StubError(Exception):
    """The stub has gone, or it refused a request."""


class Register(IntEnum):
    """Numbered as in QEMU's description of the target."""

    RSP = 7
    RIP = 16
    GS_BASE = 25


@dataclass(frozen=True)
class Breakpoint:
    """A hardware breakpoint on an instruction, or on the reading of one byte."""

    address: int
    on_read: bool

    def __str__(self) -> str:
        return f"{3 if self.on_read else 1},{self.address:x},1"


@dataclass(frozen=True)
class Stop:
    """Every CPU has stopped, because of this one."""

    cpu: int
    at_instruction: bool


class Remote:
    """Connecting stops the guest. Only `wait` and `interrupt` may be called while it runs."""

    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._received = b""
        self._selected: int | None = None
        self._running = False
        try:
            self._socket.connect(str(path))
        except OSError as error:
            self._socket.close()
            raise StubError(f"cannot connect: {error}") from None
        # A guest that was running announces its stop first.
        self._send("qC")
        while not self._reply().startswith("QC"):
            pass
        # QEMU reads and writes single registers only for a client that has asked for this.
        self._request("qXfer:features:read:target.xml:0,1")

    def insert(self, breakpoint: Breakpoint) -> None:
        self._request(f"Z{breakpoint}")

    def remove(self, breakpoint: Breakpoint) -> None:
        self._request(f"z{breakpoint}")

    def resume(self, cpus: Iterable[int]) -> None:
        """Run these CPUs, and leave the others suspended."""
        self._go("".join(f";c:{cpu + 1:x}" for cpu in cpus))

    def step(self, cpu: int) -> None:
        """Execute one instruction, even if it has a breakpoint."""
        self._go(f";s:{cpu + 1:x}")
        self._stopped(self._reply())

    def wait(self, seconds: float) -> Stop | None:
        """Wait for the guest to stop, and return None if it still runs."""
        packet = self._receive(seconds)
        return None if packet is None else self._stopped(packet)

    def interrupt(self) -> Stop:
        """Stop the guest, unless it has just stopped by itself."""
        self._write(b"\x03")
        return self._stopped(self._reply())

    def register(self, cpu: int, register: Register) -> int:
        self._select(cpu)
        return _number(self._request(f"p{register:x}"))

    def set_register(self, cpu: int, register: Register, value: int) -> None:
        self._select(cpu)
        self._request(f"P{register:x}={value.to_bytes(8, 'little').hex()}")

    def read(self, cpu: int, address: int, size: int) -> int:
        """Read a number at a virtual address, as this CPU maps it."""
        self._select(cpu)
        return _number(self._request(f"m{address % 2**64:x},{size:x}"))

    def write_word(self, cpu: int, address: int, value: int) -> None:
        self._select(cpu)
        self._request(f"M{address:x},8:{value.to_bytes(8, 'little').hex()}")

    def detach(self) -> None:
        """Remove every breakpoint, let all CPUs run, and hang up."""
        with self._socket:
            if self._running:
                self.interrupt()
            self._request("D;1")

    def close(self) -> None:
        """Hang up, and leave the guest as it is."""
        self._socket.close()

    def _go(self, actions: str) -> None:
        self._send(f"vCont{actions}")
        self._running = True

    def _stopped(self, packet: str) -> Stop:
        stop = _STOP.match(packet)
        if not stop:
            raise StubError(f"it said {packet!r} where a stop was expected")
        # A stop selects the CPU that caused it.
        self._running, self._selected = False, None
        trapped = int(stop["signal"], 16) == _SIGTRAP
        return Stop(int(stop["thread"], 16) - 1, trapped and not stop["watch"])

    def _select(self, cpu: int) -> None:
        if cpu != self._selected:
            self._request(f"Hg{cpu + 1:x}")
            self._selected = cpu

    def _request(self, text: str) -> str:
        self._send(text)
        reply = self._reply()
        if not reply or re.fullmatch(r"E\w\w", reply):
            raise StubError(f"it answered {text!r} with {reply!r}")
        return reply

    def _send(self, text: str) -> None:
        data = text.encode()
        self._write(b"$%s#%02x" % (data, sum(data) % 256))

    def _write(self, data: bytes) -> None:
        try:
            self._socket.sendall(data)
        except OSError as error:
            raise StubError(f"the connection broke: {error}") from None

    def _reply(self) -> str:
        packet = self._receive(_REPLY_SECONDS)
        if packet is None:
            raise StubError(f"no answer in {_REPLY_SECONDS} s")
        return packet

    def _receive(self, seconds: float) -> str | None:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        while not (packet := _PACKET.search(self._received)):
            if not poller.poll(seconds * 1000):
                return None
            try:
                data = self._socket.recv(4096)
            except OSError:
                data = b""
            if not data:
                raise StubError("it hung up")
            self._received += data
        self._received = self._received[packet.end() :]
        self._write(b"+")
        return packet[1].decode(errors="replace")


def _number(digits: str) -> int:
    return int.from_bytes(bytes.fromhex(digits), "little")
