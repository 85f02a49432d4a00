"""Gives a daemon a wall clock and a boot ID of its own. The machine's clock is never changed."""

import uuid

FAKED_TIME = {"LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1", "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
HOUR, DAY = 3600, 24 * 3600
# libfaketime shifts a timerfd's absolute deadline even on the monotonic clock, so a daemon whose clock is behind the
# machine's loses its timers. Every fake clock is therefore this much ahead, besides its offset.
BASE_OFFSET = 500 * DAY


class FakeClock:
    """Restarts the node's daemon, with a clock that is `offset` seconds ahead of the right time of all fake clocks."""

    def __init__(self, node, offset=0):
        self.node = node
        self._file = node.folder / "clock"
        self._boot_id = node.folder / "boot_id"
        self._boot_id.touch()
        node.run("mount --bind", self._boot_id, "/proc/sys/kernel/random/boot_id")
        self.restart(offset, new_boot=True)

    def set(self, offset):
        """The daemon sees the step within two seconds."""
        self.offset = offset
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{BASE_OFFSET + offset:+}")
        draft.replace(self._file)

    def restart(self, offset, *, new_boot=False):
        """Steps the clock while the daemon is stopped."""
        if self.node.daemon.is_running:
            self.node.daemon.stop()
        self.set(offset)
        if new_boot:
            self._boot_id.write_text(f"{uuid.uuid4()}\n")
        self.node.daemon.start(
            env=FAKED_TIME | {"FAKETIME_TIMESTAMP_FILE": str(self._file), "FAKETIME_CACHE_DURATION": "1"})
