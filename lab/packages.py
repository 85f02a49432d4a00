"""The packages, as scripts/package makes them."""

from pathlib import Path

from lab import process
from lab.daemon import ROOT

BUILD_TIMEOUT = 3000
PATTERNS = {"deb": "*_amd64.deb", "rpm": "*.x86_64.rpm", "tar": "*-linux-amd64.tar.gz", "zip": "*.zip"}


def build_package(kind: str) -> Path:
    process.run([str(ROOT / "scripts" / "package"), kind], timeout=BUILD_TIMEOUT)
    return max((ROOT / "build" / "packages").glob(PATTERNS[kind]), key=lambda path: path.stat().st_mtime)
