"""A virtual machine on the lab's switch, with Debian 13's own kernel, systemd and engine."""

import shlex
import time
from pathlib import Path
from typing import Any

from lab.api import Api
from lab.clients import Client
from lab.cluster import Cluster
from lab.errors import LabError
from lab.lan import configure, mac_address
from lab.process import Process, Result, tail
from lab.switch import SUBNET_PREFIX
from lab.wait import wait_until

IMAGE = Path("/var/cache/shoal/guest")  # Made by `scripts/deps hosts`.
TIMEOUT = 600.0  # The processor is emulated, and so about twenty times slower.
KERNEL_FLAGS = ("root=/dev/vda rw console=ttyS0 quiet mitigations=off tsc=reliable no_timer_check cryptomgr.notests "
                "init_on_alloc=0 systemd.service_watchdogs=no systemd.default_timeout_start_sec=900 "
                "systemd.default_device_timeout_sec=900")


class Guest:
    """QEMU runs in the switch's namespaces, and so ends with the lab. The image knows the guests numbered 1 and 2."""

    def __init__(self, lab: Cluster, number: int) -> None:
        self.name = f"n{number}"
        self.address = f"{SUBNET_PREFIX}{10 + number}"
        self._lab = lab
        self._control_socket = lab.folder / f"{self.name}.ssh"
        self._ssh_master: Process | None = None
        self.api = Api(lab.folder / f"{self.name}.sock", TIMEOUT)  # Leads to the guest's /run/docker.sock.

    def __repr__(self) -> str:
        return self.name

    def boot(self) -> None:
        """Returns once systemd has started everything. What the guest writes goes when the lab closes."""
        if not IMAGE.exists():
            raise LabError(f"{IMAGE} does not exist; run `sudo scripts/deps hosts`")
        switch = self._lab.switch
        configure(switch, f"tuntap add mode tap name {self.name}", f"link set {self.name} master br0 up")
        switch.spawn(
            f"qemu-system-x86_64 -accel tcg,tb-size=512 -cpu Nehalem -smp 1 -m 1536 -nodefaults -display none "
            f"-serial stdio -device virtio-rng-pci -kernel {IMAGE}/vmlinuz -initrd {IMAGE}/initrd.img "
            f"-drive file={IMAGE}/disk,format=raw,if=virtio,snapshot=on "
            f"-nic tap,ifname={self.name},script=no,downscript=no,model=virtio,mac={mac_address(self.address)}",
            "-append", f"{KERNEL_FLAGS} systemd.hostname={self.name}",
            log=self.name, env={"TMPDIR": str(switch.folder)})
        self._connect()

    def reboot(self) -> None:
        assert self._ssh_master, "the guest was never booted"
        self.run("systemctl reboot", check=False)  # The connection may close before the command ends.
        self._ssh_master.wait(TIMEOUT)
        self._connect()

    def run(self, script: str, **options: Any) -> Result:
        """Runs a shell command as root. The options are those of Host.run."""
        return self._lab.client.run(f"{self._ssh()} {self.address}", script, timeout=TIMEOUT, **options)

    def docker(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs the CLI against `api`. It runs outside the guest, where it would need seconds to start."""
        return self._lab.client.run(Client.DOCKER.path, "--host", f"unix://{self.api.socket_path}",
                                    *shlex.split(command), *arguments, timeout=TIMEOUT, **options)

    def upload(self, file: Path) -> str:
        """Returns the path of the copy."""
        copy = f"/var/tmp/{file.name}"
        self._lab.client.run("sh -c", f'{self._ssh()} {self.address} "cat >$1" <"$2"', "sh", shlex.quote(copy), file,
                             timeout=TIMEOUT)
        return copy

    def log_tails(self) -> dict[str, str]:
        journal = self.run("journalctl --lines 80 --no-hostname --output short-monotonic", check=False)
        console = tail(self._lab.switch.log(self.name), 10)
        return {f"{self.name}: console": console, f"{self.name}: journal": journal.stdout}

    def _ssh(self) -> str:
        return (f"ssh -F none -l root -i {IMAGE}/key -S {self._control_socket} -o BatchMode=yes -o LogLevel=ERROR "
                "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o StreamLocalBindUnlink=yes")

    def _connect(self) -> None:
        """One connection carries every command, because a login takes seconds."""
        def is_connected() -> bool:
            if self._ssh_master is None or self._ssh_master.status is not None:
                self._ssh_master = self._lab.client.spawn(
                    f"{self._ssh()} -M -N -o ServerAliveInterval=15 -o ServerAliveCountMax=8 "
                    f"-L {self.api.socket_path}:/run/docker.sock {self.address}", log=f"ssh-{self.name}")
            return self._control_socket.exists()

        wait_until(is_connected, f"{self} to accept a login", TIMEOUT)
        self.run("systemctl is-system-running --wait")
        self.run(f"date --set @{time.time()}")  # Swarm refuses a certificate that is not valid yet.
