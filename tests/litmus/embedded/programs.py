"""Tests written in a line or two, and random ones that are less regular than generate.py's."""

import random

from kconc_lab.core.scenario import Scenario
from kconc_lab.litmus import parse

_PARAMETERS = (
    "int *x, int *y, int *z, int **p, int **q, int *i, spinlock_t *l, "
    "spinlock_t *m, spinlock_t *n, "
    "struct srcu_struct *s, struct srcu_struct *t"
)
_FENCES = (
    "smp_mb()",
    "smp_wmb()",
    "smp_rmb()",
    "smp_mb__before_atomic()",
    "smp_mb__after_atomic()",
    "smp_mb__after_spinlock()",
    "smp_mb__after_unlock_lock()",
    "smp_mb__after_srcu_read_unlock()",
    "synchronize_rcu()",
    "synchronize_srcu(s)",
)
_ENCLOSURES = (
    ("spin_lock(l);", "spin_unlock(l);"),
    ("if (spin_trylock(l)) {", "spin_unlock(l); }"),
    ("rcu_read_lock();", "rcu_read_unlock();"),
    ("index = srcu_read_lock(s);", "srcu_read_unlock(s, index);"),
    ("other = srcu_read_lock(t);", "srcu_read_unlock(t, other);"),
)
_UNMATCHED = (
    ("rcu_read_lock();", "if (r0) rcu_read_unlock();"),
    ("third = srcu_read_lock(s);", "srcu_read_unlock(t, third);"),
)


def source(*threads, ending="", initial=""):
    """Thread n is all on line n + 3, unless it has line breaks."""
    bodies = [f"P{number}({_PARAMETERS}) {{ {body} }}" for number, body in enumerate(threads)]
    return "\n".join(["C test", f"{{ {initial} }}", *bodies, ending])


def litmus(*threads, **parts):
    return parse(source(*threads, **parts), "test.litmus")


def scenario(*threads, **parts):
    return Scenario(source(*threads, **parts), "test.litmus")


def irregular(seed, accesses=7, unmatched=False):
    """Spread some accesses over up to four threads, with any barriers and nested sections."""
    rng = random.Random(seed)
    threads = [[] for _ in range(rng.choice((2, 2, 3, 3, 4)))]
    registers = [[] for _ in threads]
    for value in range(1, accesses + 1):
        number = value % len(threads)
        if threads[number] and rng.random() < 0.4:
            threads[number].append(f"{rng.choice(_FENCES)};")
        threads[number].append(_access(rng, value, registers[number]))
    for body in threads:
        for opening, closing in rng.sample(
            _ENCLOSURES + _UNMATCHED * unmatched, rng.choice((0, 0, 1, 1, 2))
        ):
            start, end = sorted(rng.choices(range(len(body) + 1), k=2))
            body[start:end] = [" ".join([opening, *body[start:end], closing])]
    cells = [f"{number}:{name}" for number, names in enumerate(registers) for name in names]
    ending = f"locations [{'; '.join([*cells, 'x', 'y'])}]"
    return litmus(*("\n".join(body) for body in threads), ending=ending, initial="p = z; q = z;")


def _access(rng, value, registers):
    address, register = rng.choice("xy"), f"r{len(registers)}"
    prefix, suffix = "", rng.choice(("", "_relaxed", "_relaxed", "_acquire", "_release"))
    if registers and rng.random() < 0.4:
        earlier = rng.choice(registers)
        dependent = f"({address} + ({earlier} & 0))"
        prefix, address, value = rng.choice(
            (
                ("", dependent, value),
                ("", address, f"({value} + ({earlier} & 0))"),
                (f"if ({earlier}) ", address, value),
                (f"WRITE_ONCE(*q, {dependent}); ", "READ_ONCE(*q)", value),
            )
        )
    statement = rng.choice(
        (
            *[f"WRITE_ONCE(*{address}, {value});", f"{register} = READ_ONCE(*{address});"] * 5,
            f"smp_store_release({address}, {value});",
            f"{register} = smp_load_acquire({address});",
            f"{register} = xchg{suffix}({address}, {value});",
            f"{register} = cmpxchg{suffix}({address}, 0, {value});",
            f"atomic_add({value}, {address});",
            f"rcu_assign_pointer(*p, {address});",
            f"{register} = READ_ONCE(*rcu_dereference(*p));",
            f"{register} = spin_is_locked(l);",
        )
    )
    if statement.startswith(register):
        registers.append(register)
    return prefix + statement


def ring(seed):
    """Close a cycle of accesses, as weak shapes do, with anything at all between each two."""
    rng = random.Random(seed)
    size = rng.choice((2, 2, 2, 3))
    threads = [_Ring(rng, number, size) for number in range(size)]
    cells = [f"{n}:{name}" for n, thread in enumerate(threads) for name in thread.registers]
    ending = f"locations [{'; '.join([*cells, 'x', 'y', 'z', 'i'])}]"
    initial = f"p = {rng.choice('xyi')}; q = i;"
    return litmus(*("\n".join(thread.body) for thread in threads), ending=ending, initial=initial)


class _Ring:
    def __init__(self, rng, number, size):
        self.rng, self.registers, self.value = rng, [], 10 * number
        self.own, self.next = "xyz"[number], "xyz"[(number + 1) % size]
        self.body = [self.access(self.own)]
        if number and rng.random() < 0.5:
            self.body.append("smp_mb();")
        else:
            self.body += [self.between() for _ in range(rng.choice((1, 1, 2, 3)))]
        self.body.append(self.access(self.next))
        for lock in rng.choices("lm", k=rng.choice((0, 0, 0, 1, 2))):
            self.enclose(lock)

    def enclose(self, lock):
        locked = [at for at, line in enumerate(self.body) if "spin_unlock" in line]
        places = range(locked[-1] + 1 if locked else 0, len(self.body) + 1)
        start, end = sorted(self.rng.choices(places, k=2))
        after = self.rng.choice(
            ("", "", "smp_mb__after_spinlock();", "smp_mb__after_unlock_lock();")
        )
        self.body[start:end] = [
            f"spin_lock({lock}); {after}",
            *self.body[start:end],
            f"spin_unlock({lock});",
        ]

    def register(self):
        self.registers.append(f"r{len(self.registers)}")
        return self.registers[-1]

    def between(self):
        rng, kind = self.rng, self.rng.random()
        if kind < 0.4:
            return f"{rng.choice(_FENCES[:7])};"
        if kind < 0.85:
            return self.access(rng.choice(("i", "i", self.own, self.next)))
        return rng.choice(
            (
                lambda: f"WRITE_ONCE(*p, {rng.choice('xyi')});",
                lambda: self.access("READ_ONCE(*p)"),
                lambda: f"{self.register()} = spin_is_locked({rng.choice('lm')});",
                lambda: f"if (spin_trylock(n)) {{ {self.access('i')} spin_unlock(n); }}",
            )
        )()

    def access(self, address):
        rng, prefix = self.rng, ""
        self.value += 1
        value, expected = self.value, rng.choice((0, 0, 1, 11, 99))
        if self.registers and rng.random() < 0.3:
            zero = f"({rng.choice(self.registers)} & 0)"
            kind = rng.randrange(7)
            address = f"({address} + {zero})" if kind < 2 else address
            value = f"{value} + {zero}" if kind in (2, 3) else value
            expected = f"{expected} + {zero}" if kind == 4 else expected
            prefix = f"if ({rng.choice(self.registers)} != {expected}) " if kind > 4 else ""
        suffix = rng.choice(("", "_relaxed", "_relaxed", "_acquire", "_release"))
        statement = rng.choice(
            (
                *[f"WRITE_ONCE(*{address}, {value});", f"# = READ_ONCE(*{address});"] * 4,
                f"smp_store_release({address}, {value});",
                f"# = smp_load_acquire({address});",
                f"# = xchg{suffix}({address}, {value});",
                f"# = cmpxchg{suffix}({address}, {expected}, {value});",
                f"# = atomic_fetch_add{suffix}({value}, {address});",
                f"atomic_add({value}, {address});",
            )
        )
        return prefix + (statement.replace("#", self.register()) if "#" in statement else statement)
