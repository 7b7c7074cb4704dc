"""The other tests import the checkout, so they cannot see a file that the wheel lacks."""

import shutil
import subprocess
import sys
import zipfile

from tests.helpers import ROOT

INSTALLED_AS = {"src/redraft": "redraft", "activities": "redraft/activities", "workflows": "redraft/workflows"}
BUILD = "from setuptools.build_meta import build_wheel; build_wheel('dist')"


def test_the_wheel_holds_every_source_file_and_no_other(tmp_path):
    expected = set()
    for folder, package in INSTALLED_AS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{package}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-c", BUILD], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
