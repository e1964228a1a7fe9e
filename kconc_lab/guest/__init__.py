"""The live guest: running a kernel in QEMU, and reading back what it did."""
