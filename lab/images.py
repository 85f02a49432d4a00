"""Images made of this machine's programs, because the lab can reach no registry but its own."""

import functools
import hashlib
import os
import re
import tarfile
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lab import process
from lab.clients import Client
from lab.errors import LabError

BUSYBOX = "shoal-lab/busybox"
WHOAMI = "shoal-lab/whoami"
TRAEFIK = "shoal-lab/traefik"
POSTGRES = "shoal-lab/postgres"
SERVERS = "shoal-lab/servers"
WITH_CURL = "shoal-lab/with-curl"

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "shoal" / "lab"
BUSYBOX_PROGRAM = Path("/bin/busybox")
POSTGRES_ROOT = Path("/var/cache/shoal/postgresql-15")  # This and the next are unpacked by `scripts/deps test`.
SERVERS_ROOT = Path("/var/cache/shoal/servers")


def whoami_program() -> Path:
    """Compiles whoami.cpp, once for each version of it."""
    source = Path(__file__).with_name("whoami.cpp")
    program = CACHE / f"whoami-{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}"
    if not program.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            process.run(["g++", "-std=c++23", "-O1", "-static", "-s", "-o", f"{scratch}/whoami", str(source)])
            os.replace(f"{scratch}/whoami", program)
    return program


def _traefik_files() -> dict[str, Path]:
    """Traefik links no library, but still asks for the dynamic loader."""
    headers = process.run(["readelf", "--program-headers", str(Client.TRAEFIK.path)], env={"PATH": process.SYSTEM_PATH})
    loaders = [line.split()[-1].rstrip("]") for line in headers.lines if "program interpreter" in line]
    return {"/bin/traefik": Client.TRAEFIK.path} | {loader: Path(loader) for loader in loaders}


def _postgres_files() -> dict[str, Path]:
    """The server, its clients, what initdb reads, and the libraries of all those."""
    if not POSTGRES_ROOT.exists():
        raise LabError(f"{POSTGRES_ROOT} does not exist; run `sudo scripts/deps test`")
    programs = [f"/usr/lib/postgresql/15/bin/{name}"
                for name in ("postgres", "initdb", "psql", "pg_isready", "pg_dump")]
    modules = [f"/usr/lib/postgresql/15/lib/{name}.so" for name in ("plpgsql", "dict_snowball")]
    shared = [f"/usr/share/postgresql/15/{path.name}" for path in (POSTGRES_ROOT / "usr/share/postgresql/15").iterdir()
              if path.name != "man"]
    files = {name: POSTGRES_ROOT / name.lstrip("/") for name in programs + modules + shared}
    libraries = _libraries_of([files[name] for name in programs])
    return files | libraries | {"/bin/start-postgres": Path(__file__).with_name("start_postgres.sh")}


def _server_files() -> dict[str, Path]:
    """nginx, Redis and etcd, with their libraries, and the users that nginx looks up."""
    if not SERVERS_ROOT.exists():
        raise LabError(f"{SERVERS_ROOT} does not exist; run `sudo scripts/deps test`")
    programs = [SERVERS_ROOT / "usr/sbin/nginx", SERVERS_ROOT / "usr/bin/redis-server",
                SERVERS_ROOT / "usr/bin/redis-cli", Path("/usr/bin/etcd")]
    users = {f"/etc/{name}": Path(f"/usr/share/base-passwd/{name}.master") for name in ("passwd", "group")}
    return {f"/bin/{program.name}": program for program in programs} | _libraries_of(programs) | users


def _libraries_of(programs: Sequence[Path]) -> dict[str, Path]:
    linked = process.run(["ldd", *map(str, programs)], env={"PATH": process.SYSTEM_PATH})
    return {name: Path(name) for name in re.findall(r"(/\S+) \(0x", linked.stdout)}


@dataclass(frozen=True)
class Recipe:
    """What an image holds besides busybox, and the Dockerfile instructions that say how it runs."""

    files: Callable[[], Mapping[str, Path]]
    instructions: Sequence[str]

    def write_root(self, archive: Path) -> None:
        """Writes the image's file system as a tar archive for `docker import`."""
        with tarfile.open(archive, "w", dereference=True) as tar:
            for name, source in {"/bin/busybox": BUSYBOX_PROGRAM, **self.files()}.items():
                tar.add(source, name)
            for applet in _busybox_applets():
                if f"bin/{applet}" not in tar.getnames():
                    tar.addfile(_entry(f"bin/{applet}", tarfile.SYMTYPE, 0o777, target="busybox"))
            tar.addfile(_entry("tmp", tarfile.DIRTYPE, 0o1777))


RECIPES = {
    BUSYBOX: Recipe(dict, ['CMD ["sh"]']),
    WHOAMI: Recipe(lambda: {"/whoami": whoami_program()}, ['CMD ["/whoami"]']),
    WITH_CURL: Recipe(lambda: {"/whoami": whoami_program(), "/bin/curl.exe": Path(__file__).with_name("curl.sh")},
                      ['CMD ["/whoami"]']),
    TRAEFIK: Recipe(_traefik_files, ['ENTRYPOINT ["traefik"]']),
    SERVERS: Recipe(_server_files, ['CMD ["sh"]']),
    # There is no VOLUME, so that each test decides where the data lives.
    POSTGRES: Recipe(_postgres_files, [
        'CMD ["sh", "/bin/start-postgres"]', "ENV PATH=/usr/lib/postgresql/15/bin:/bin",
        'HEALTHCHECK --interval=1s --start-period=5m --retries=30 CMD ["pg_isready", "-U", "postgres"]']),
}


@functools.cache
def _busybox_applets() -> list[str]:
    return process.run([str(BUSYBOX_PROGRAM), "--list"]).lines


def _entry(name: str, kind: bytes, mode: int, target: str = "") -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    entry.type, entry.mode, entry.linkname = kind, mode, target
    return entry
