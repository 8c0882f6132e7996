"""The build backend (PEP 517) of the Python package: a wheel of what CMake builds, with its libraries inside."""

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(dwarves VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"dwarves-{VERSION}"
TAG = f"cp310-abi3-{re.sub(r'[-.]', '_', sysconfig.get_platform())}"
METADATA = f"""Metadata-Version: 2.1
Name: dwarves
Version: {VERSION}
Summary: See and improve how programs lay out and use their data
Requires-Python: >=3.10
Description-Content-Type: text/markdown

{(ROOT / "docs/python.md").read_text()}"""
Settings = dict[str, str] | None


def build_package(build: Path, stage: Path) -> None:
    if not shutil.which("cmake"):
        sys.exit("dwarves: cmake is not installed: scripts/packages.txt lists the Debian packages that a build needs")
    if not (build / "CMakeCache.txt").exists():
        subprocess.run(["cmake", "-S", ROOT, "-B", build, f"-DPython3_EXECUTABLE={sys.executable}"], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "dwarves_python", "--parallel", str(os.cpu_count() or 1)],
                   check=True)
    prefix = stage.with_name("prefix")
    subprocess.run(["cmake", "--install", build, "--component", "python", "--prefix", prefix, "--strip"], check=True)
    shutil.copytree(next(prefix.rglob("py.typed")).parent, stage / "dwarves")
    for library in build.glob("libdwarves*.so.0"):
        shutil.copy(library, stage / "dwarves")


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    """With the setting build-dir, that directory of CMake's is used and kept."""
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        build_package(Path((config_settings or {}).get("build-dir", f"{scratch}/build")), stage)
        files = {str(path.relative_to(stage)): path.read_bytes() for path in sorted(stage.rglob("*")) if path.is_file()}
    info = f"{NAME}.dist-info"
    files[f"{info}/METADATA"] = METADATA.encode()
    files[f"{info}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: dwarves\nRoot-Is-Purelib: false\nTag: {TAG}\n".encode()
    files[f"{info}/RECORD"] = ("".join(record_line(*each) for each in files.items()) + f"{info}/RECORD,,\n").encode()
    with zipfile.ZipFile(Path(wheel_directory, f"{NAME}-{TAG}.whl"), "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return f"{NAME}-{TAG}.whl"


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """Of the files that git tracks."""
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for name in names:
            archive.add(ROOT / name, f"{NAME}/{name}")
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(METADATA.encode())
        archive.addfile(entry, io.BytesIO(METADATA.encode()))
    return f"{NAME}.tar.gz"
