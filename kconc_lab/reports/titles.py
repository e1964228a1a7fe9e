"""The lines that open a kernel's reports, and the titles that we give them."""

import re
from collections.abc import Sequence

# The line that opens a report, and its title. The first that matches wins.
_OPENINGS = [
    (re.compile(pattern), title)
    for pattern, title in (
        (r"BUG: KASAN: null-ptr-deref", "NULL pointer dereference in {function}"),
        (r"BUG: kernel NULL pointer dereference", "NULL pointer dereference in {function}"),
        (
            r"(?:BUG: u|U)nable to handle kernel NULL pointer dereference",
            "NULL pointer dereference in {function}",
        ),
        (r"(?:BUG: u|U)nable to handle kernel (?:paging|access)", "page fault in {function}"),
        (r"BUG: KASAN: ([\w -]+?) (?:in|on) ", "KASAN: {0} in {function}"),
        (r"BUG: unable to handle page fault", "page fault in {function}"),
        (
            r"(?:Oops: )?(general protection fault|divide error|invalid opcode|stack segment)",
            "{0} in {function}",
        ),
        (r"(list_add|list_del) (corruption|double add)", "{0} {1} in {function}"),
        (r"kernel BUG at ", "kernel BUG in {function}"),
        (r"UBSAN: ([\w -]+?) in ", "UBSAN: {0} in {function}"),
        (r"refcount_t: ([\w -]+)", "refcount_t: {0} in {function}"),
        (r"WARNING: CPU: ", "WARNING in {function}"),
        (r"kconc: (thread\d) is still asleep", "{0} never woke in {function}"),
        (r"watchdog: BUG: soft lockup", "soft lockup in {function}"),
        (r"rcu: INFO: \w+ (?:self-)?detected stall", "RCU stall in {function}"),
        (r"INFO: task .* blocked for more than", "hung task in {function}"),
        (
            r"(?:BUG|WARNING):? \[?([A-Za-z][A-Za-z -]*?)(?: at | on |[^A-Za-z -]|$)",
            "{0} in {function}",
        ),
        (r"Kernel panic - not syncing: ([^:=\d]+)", "kernel panic: {0}"),
    )
]
# An inline check of a bad pointer faults on its shadow, and KASAN then names the cause.
_KASAN_HINT = re.compile(r"KASAN: (?:probably |maybe )?([\w-]+) in range")
_HINT_WITHIN = 4
# Functions that found the fault or print it, rather than made it.
_MESSENGER = re.compile(
    r"_*(dump_stack|panic$|print_|kasan_|asan_|ubsan_|kconc_|(x64|do|se)_sys_kconc|warn"
    r"|list_(add|del_entry)_valid|refcount_warn|lock_(acquire|release)$|lockdep_|validate_chain"
    r"|check_(noncircular|prev_add|deadlock|slab_allocation|panic_on_warn)|mark_lock|spin_bug"
    r"|might_|schedule(_bug|_timeout|_preempt_disabled|_hrtimeout\w*)?$|(do_)?raw_(spin|read|write)_|mutex_(un)?lock"
    r"|show_stack$|dump_backtrace|check_(memory_)?region|instrument_(atomic_)?(read|write)"
    r"|(kv?free(_const|_sensitive)?|kmem_cache_free|bitmap_free|slab_free(_hook)?)$"
    r"|mem(cpy|set|move|cmp)$|str(n?len|n?cmp|n?cpy|n?cat|chr)$)"
)


def title_opened_by(line: str) -> str | None:
    """Give the title, with {function} still to be filled in."""
    for pattern, title in _OPENINGS:
        if match := pattern.match(line):
            return title.format(*(group.strip() for group in match.groups()), function="{function}")
    return None


def hinted_title(report: Sequence[str]) -> str | None:
    """Give the title that KASAN's own report would have had, if it explains this fault."""
    hints = filter(None, map(_KASAN_HINT.match, report[:_HINT_WITHIN]))
    return next((title_opened_by(f"BUG: KASAN: {hint[1]} in ") for hint in hints), None)


def is_messenger(function: str) -> bool:
    return bool(_MESSENGER.match(function))
