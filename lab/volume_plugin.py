"""A managed volume plugin. Each volume is a folder, with a file in it for each option that it was created with.

This file is both the plugin's program, which borrows the machine's Python, and the recipe that packs it.
"""

import json
import shutil
import signal
import socketserver
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

VOLUMES = Path("/volumes")
SOCKET = Path("/run/docker/plugins/folders.sock")
CONFIG = {
    "description": "Volumes that are folders",
    "entrypoint": ["/usr/bin/python3", "-I", "/plugin.py"],
    "interface": {"types": ["docker.volumedriver/1.0"], "socket": SOCKET.name},
    "mounts": [{"source": "/usr", "destination": "/usr", "type": "bind", "options": ["rbind", "ro"]}],
    "network": {"type": "host"},
    "propagatedMount": str(VOLUMES),
}


def pack(folder: Path) -> Path:
    """Fills `folder` with what `docker plugin create` wants."""
    root = folder / "rootfs"
    (root / "usr").mkdir(parents=True)
    for name in ("lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copy(__file__, root / "plugin.py")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    return folder


def answer(call: str, request: Any) -> dict[str, Any]:
    if call == "Capabilities":
        return {"Capabilities": {"Scope": "local"}}
    if call == "List":
        return {"Volumes": [{"Name": folder.name} for folder in VOLUMES.iterdir()]}
    folder = VOLUMES / request["Name"]
    if call == "Create":
        folder.mkdir(exist_ok=True)
        for option, value in (request.get("Opts") or {}).items():
            (folder / option).write_text(value)
    if not folder.exists():
        return {"Err": "no such volume"}
    if call == "Remove":
        shutil.rmtree(folder)
    return {"Mountpoint": str(folder), "Volume": {"Name": folder.name, "Mountpoint": str(folder)}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0))).strip()
        reply = answer(self.path.removeprefix("/VolumeDriver."), json.loads(request or "{}"))
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process would ignore it.
    socketserver.UnixStreamServer(str(SOCKET), Handler).serve_forever()
