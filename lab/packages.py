"""The packages, as scripts/package makes them."""

import re
import shutil
from pathlib import Path

from lab import process
from lab.daemon import RELEASED_BINARY, ROOT

BUILD_TIMEOUT = 3000
RELEASE_COMMIT = "d3a73d9"
PATTERNS = {"deb": "*_amd64.deb", "rpm": "*.x86_64.rpm", "tar": "*-linux-amd64.tar.gz", "zip": "*.zip"}


def build_package(kind: str) -> Path:
    process.run([str(ROOT / "scripts" / "package"), kind], timeout=BUILD_TIMEOUT)
    return max((ROOT / "build" / "packages").glob(PATTERNS[kind]), key=lambda path: path.stat().st_mtime)


def package_last_release(folder: Path) -> Path:
    """The last release's daemon, unit and scripts. Its own package needs libraries that only Debian 12 has."""
    root, libraries = folder / "released", folder / "released" / "usr" / "lib" / "shoal-released"
    for part in (root / "DEBIAN", root / "usr" / "bin", root / "usr" / "lib" / "systemd" / "system", libraries):
        part.mkdir(parents=True)
    files = {f"debian/{script}": f"DEBIAN/{script}" for script in ("postinst", "prerm", "postrm")}
    for source, target in (files | {"shoal.service": "usr/lib/systemd/system/shoal.service"}).items():
        shown = process.run(["git", "-c", f"safe.directory={ROOT}", "-C", str(ROOT), "show",
                             f"{RELEASE_COMMIT}:packaging/{source}"])
        (root / target).write_text(shown.stdout + "\n")
        (root / target).chmod(0o755 if source in files else 0o644)
    needed = process.run(["ldd", str(RELEASED_BINARY)]).stdout
    for library in re.findall(r"=> (\S+/lib(?:boost|spdlog|fmt)\S+)", needed):
        shutil.copy(library, libraries)
    program = root / "usr" / "bin" / "shoal"
    process.run(["strip", "-o", str(program), str(RELEASED_BINARY)])
    process.run(["patchelf", "--force-rpath", "--set-rpath", f"/{libraries.relative_to(root)}", str(program)])
    (root / "DEBIAN" / "control").write_text(
        "Package: shoal\nVersion: 0.1.0\nArchitecture: amd64\nMaintainer: The Shoal project\nDescription: Shoal\n")
    process.run(["dpkg-deb", "--build", "-Znone", str(root), str(folder / "released.deb")])
    return folder / "released.deb"
