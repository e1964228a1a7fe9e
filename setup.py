"""Build the cffi modules, and bundle the folders that the package needs at run time."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

BUNDLED_FOLDERS = ("kernel", "llvm-pass", "notebooks")


class BuildWithBundle(build_py):
    """Copy the bundled folders to where kconc_lab.system.paths looks for them."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        bundle = Path(self.build_lib, "kconc_lab", "_bundled")
        shutil.rmtree(bundle, ignore_errors=True)
        for folder in BUNDLED_FOLDERS:
            shutil.copytree(folder, bundle / folder, ignore=shutil.ignore_patterns(".*"))


setup(
    cffi_modules=[
        f"{builder.as_posix()}:ffibuilder"
        for builder in sorted(Path("kconc_lab/native").glob("build_*.py"))
    ],
    cmdclass={"build_py": BuildWithBundle},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
