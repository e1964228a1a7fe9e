"""Build kconc_lab.native._segments: a run's graph, its segments, coverage and mutants."""

import re
from pathlib import Path

from cffi import FFI

FOLDER = "kconc_lab/native/segments"
PARTS = ("xxh64", "hash_set", "graph", "segment", "plan", "mutants")
HEADERS = [f"{FOLDER}/{part}.h" for part in PARTS]
ROLES = "kconc_lab/native/trace/accesses.h"

ffibuilder = FFI()
ffibuilder.cdef("".join(re.sub(r"(?m)^#.*", "", Path(header).read_text()) for header in HEADERS))
ffibuilder.set_source(
    "kconc_lab.native._segments",
    "".join(f'#include "{header}"\n' for header in HEADERS),
    sources=[f"{FOLDER}/{part}.c" for part in PARTS],
    include_dirs=["."],
    depends=[*HEADERS, ROLES],
)
