"""Which folder of src/ may include what. CMake cannot enforce this, because it cannot hide a system header."""

import re
from pathlib import Path, PurePosixPath

import pytest

SRC = Path(__file__).resolve().parent.parent / "src"
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<][^">]+[">])', re.MULTILINE)

# A folder may use those named here, and whatever they may use.
USES = {
    "base": [],
    "model": ["base"],
    "plan": ["model"],
    "io": ["base"],
    "pki": ["base"],
    "store": ["model", "io"],
    "protocol": ["model", "io", "pki"],
    "engine": ["model", "io"],
    "network": ["engine", "pki"],
    "manager": ["plan", "store", "protocol"],
    "ha": ["manager"],
    "agent": ["protocol", "engine", "network"],
    "api": ["model", "io", "engine"],
    "swarm": ["plan", "pki"],
    "migration": ["agent", "ha", "swarm"],
    "app": ["api", "migration"],
}
PURE = {"base", "model", "plan", "pki", "swarm"}
LINUX_FOLDERS = ("network/linux/", "swarm/", "migration/")
# Any other header that ends in .h is taken for the operating system's, so that a new one cannot slip through.
PORTABLE_C_HEADERS = ("openssl/", "sqlite3.h", "fmt/", "spdlog/")


def reachable_from(folder):
    return {folder}.union(*map(reachable_from, USES[folder]))


def objection(source, include):
    """Why the file `source`, relative to src/, may not have `include`. None if it may."""
    path = PurePosixPath(source)
    folder, header = path.parts[0], include[1:-1]
    is_linux = source.startswith(LINUX_FOLDERS) or source.endswith("_linux.cpp")
    is_windows = source == "io/os/windows.hpp" or source.endswith("_windows.cpp")

    if folder not in USES:
        return "its folder is not in the table of layers"
    if include.startswith('"') or header.partition("/")[0] in USES:
        used = header.partition("/")[0]
        if used not in USES or ".." in header:
            return "name a header by its path from src/"
        if used not in reachable_from(folder):
            return f"{folder} may not use {used}"
        if header.startswith(LINUX_FOLDERS) and not is_linux:
            return "only Linux code may use that folder"
        if header == "io/os/windows.hpp" and not is_windows:
            return "only *_windows.cpp may use io/os/windows.hpp"
    elif header.startswith("boost/beast") and not (folder == "io" and path.suffix == ".cpp"):
        return "Beast is slow to compile, and stays in io/*.cpp"
    elif header.startswith("boost/json") and not (folder == "base" and path.suffix == ".cpp"):
        return "Boost.JSON stays in base/*.cpp"
    elif header.startswith("boost/asio") and folder in PURE:
        return f"{folder} does no I/O"
    elif header.endswith(".h") and not header.startswith(PORTABLE_C_HEADERS) and not (is_linux or is_windows):
        return "system headers stay in the Linux folders, *_linux.cpp and *_windows.cpp"
    return None


def test_every_include_respects_the_layers():
    includes = [(path.relative_to(SRC).as_posix(), include)
                for path in sorted(SRC.rglob("*.[ch]pp")) for include in INCLUDE.findall(path.read_text())]
    assert includes, f"found no sources in {SRC}"
    objections = [f"src/{source} includes {include}: {why}"
                  for source, include in includes if (why := objection(source, include))]
    assert not objections, "\n".join(objections)


def test_the_application_may_use_every_layer():
    assert reachable_from("app") == set(USES)


@pytest.mark.parametrize("include, allowed_in, refused_in", [
    ('"base/error.hpp"', "manager/manager.cpp", "tools/dump.cpp"),
    ('"plan/scheduler/schedule.hpp"', "manager/manager.cpp", "agent/agent.cpp"),
    ('"io/http.hpp"', "api/routes.hpp", "model/objects/service.hpp"),
    ('<io/http.hpp>', "api/routes.hpp", "model/objects/service.hpp"),
    ('"network/linux/router/router.hpp"', "app/daemon_linux.cpp", "agent/agent.cpp"),
    ("<boost/beast/http.hpp>", "io/http.cpp", "io/http.hpp"),
    ("<boost/json/value.hpp>", "base/json.cpp", "model/objects/service.cpp"),
    ("<boost/asio/awaitable.hpp>", "engine/client.hpp", "plan/scheduler/schedule.cpp"),
    ("<unistd.h>", "io/os/process_linux.cpp", "io/process.cpp"),
    ('"io/os/windows.hpp"', "app/platform_windows.cpp", "app/daemon.cpp"),
    ("<netlink/route/link.h>", "network/linux/kernel/links.hpp", "network/dns.cpp"),
])
def test_the_rules_tell_good_from_bad(include, allowed_in, refused_in):
    assert objection(allowed_in, include) is None
    assert objection(refused_in, include) is not None


@pytest.mark.parametrize("include", ['"error.hpp"', '"base/../io/http.hpp"'])
def test_a_relative_path_is_no_way_around(include):
    assert objection("base/error.cpp", include) is not None
