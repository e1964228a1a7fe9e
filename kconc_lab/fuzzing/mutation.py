"""Small changes to a program, after which each resource is still made before it is used."""

from collections.abc import Sequence

from kconc_lab.fuzzing.generation import Context, Generator
from kconc_lab.programs.calls import Call, Calls, in_sequence, mended, new_variables
from kconc_lab.programs.types import Const, Length, Struct
from kconc_lab.programs.values import Made

MAX_LENGTH = 20


def mutated(calls: Calls, generator: Generator, others: Sequence[Calls] = ()) -> Calls:
    """`others` are programs to take calls from."""
    chance, calls = generator.random, in_sequence(calls)
    limit = max(MAX_LENGTH, len(calls))
    for _ in range(chance.choice((1, 2, 3, 4, 6))):
        draw = chance.random()
        if draw < 0.6 or not calls:
            calls = _with_new_call(calls, generator)
        elif draw < 0.82:
            calls = _with_new_argument(calls, generator)
        elif draw < 0.88 and len(calls) > 1:
            gone = chance.randrange(len(calls))
            calls = calls[:gone] + calls[gone + 1 :]
        elif draw < 0.94 or not others:
            copied = chance.randrange(len(calls))
            calls = _inserted(calls, [calls[copied]], chance.randint(copied + 1, len(calls)))
        else:
            calls = _inserted(
                calls, in_sequence(chance.choice(others)), chance.randint(0, len(calls))
            )
        calls = mended(calls[:limit])
    return calls


def _with_new_call(calls: Calls, generator: Generator) -> Calls:
    # Later places have more resources to work on.
    position = max(generator.random.randint(0, len(calls)) for _ in range(2))
    generator.append_call(context := Context.at(calls, position))
    return (*context.calls, *calls[position:])


def _with_new_argument(calls: Calls, generator: Generator) -> Calls:
    chance = generator.random
    call = calls[position := chance.randrange(len(calls))]
    changeable = [
        part
        for part in call.parts
        if not isinstance(part.type, Const | Length | Struct)
        and not any(isinstance(inner.value, Made) for inner in part.walk())
    ]
    if not changeable:
        return calls
    part, context = chance.choice(changeable), Context.at(calls, position)
    call = call.with_part(part.path, generator.value(part.type, part.direction, context))
    # A length that was written out would now be wrong, and the kernel would write past a buffer.
    for length in (p for p in call.parts if isinstance(p.type, Length) and p.value is not None):
        call = call.with_part(length.path, None)
    return (*context.calls, call, *calls[position + 1 :])


def _inserted(calls: Calls, more: Sequence[Call], position: int) -> Calls:
    made = (variable for call in more for variable in call.makes)
    names = dict(zip(made, new_variables([*calls, *more]), strict=False))
    return (*calls[:position], *(call.renamed(names) for call in more), *calls[position:])
