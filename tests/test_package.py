import ast
import subprocess
import sys

from support import ROOT

import kconc_lab

MAY_IMPORT = {
    "core": set(),
    "native": {"core"},
    "cases": {"core"},
    "programs": {"core"},
    "guest": {"core", "native", "cases", "programs"},
    "litmus": {"core", "native"},
    "course": {"core", "litmus"},
    "explore": {"core", "native", "cases", "litmus", "programs"},
    "workers": {"core", "explore", "guest"},
    "experiments": {"core", "native", "cases", "litmus", "explore", "guest", "workers"},
    "fuzzing": {"core", "native", "cases", "programs", "explore", "guest", "workers"},
    "widgets": {"core", "native", "explore", "experiments", "fuzzing", "litmus"},
}


def test_the_public_surface_is_what_the_manual_lists():
    manual = (ROOT / "docs/api.md").read_text()
    for name in kconc_lab.__all__:
        assert getattr(kconc_lab, name).__name__ == name
        assert f"`{name}" in manual


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, kconc_lab.cli; print(*{'pandas', 'numpy', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_imports_point_one_way():
    for layer, allowed in MAY_IMPORT.items():
        files = list((ROOT / "kconc_lab" / layer).rglob("*.py"))
        assert files
        for file in files:
            nodes = ast.walk(ast.parse(file.read_text()))
            modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
            used = {m.split(".")[1] for m in modules if m.startswith("kconc_lab.")}
            assert used <= {layer, *allowed}, file
