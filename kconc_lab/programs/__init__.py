"""Descriptions of system calls, and programs made of them, in syzkaller's two languages."""
