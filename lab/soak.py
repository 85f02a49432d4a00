"""Deploys and removes a stack hundreds of times under faults, and fails if anything is left or keeps growing.

Every fault strikes in the first half. The second half spares the daemons, so that a leak of memory can add up.
"""

import argparse
import random
import signal
import sys
from pathlib import Path

from lab import churn
from lab.cluster import Cluster
from lab.errors import LabError
from lab.node import Node

CHECKPOINTS = 10
MIB = 1 << 20
# Allowed from the first measurement of long-lived daemons to the last. A log of SQLite's alone may reach 4 MiB.
GROWTH = {"memory": 4 * MIB, "disk": 5 * MIB, "open files": 8}


def measure(node: Node) -> dict[str, int]:
    process = Path(f"/proc/{node.daemon.pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {"memory": int(status["RssAnon"].split()[0]) * 1024,
            "disk": sum(path.stat().st_size for path in node.daemon.data_dir.rglob("*") if path.is_file()),
            "open files": len(list((process / "fd").iterdir()))}


def soak(cluster: Cluster, rounds: int, dice: random.Random) -> None:
    for node in cluster.nodes:
        node.use_engine_proxy()
    cluster.form()
    gentle = [fault for fault in churn.FAULTS if fault not in (churn.daemon_killed, churn.power_cut)]
    baseline: list[dict[str, int]] = []
    print("rounds  " + "".join(f"{node.name + ': memory, disk (MiB), files':>34}" for node in cluster.nodes))
    for number in range(1, CHECKPOINTS + 1):
        spares_daemons = number > CHECKPOINTS // 2
        churn.churn(cluster, rounds // CHECKPOINTS, gentle if spares_daemons else churn.FAULTS, dice)
        churn.wait_until_nothing_is_left(cluster)
        usage = [measure(node) for node in cluster.nodes]
        print(f"{number * (rounds // CHECKPOINTS):6}  " + "".join(
            f"{use['memory'] / MIB:20.1f}{use['disk'] / MIB:7.1f}{use['open files']:7}" for use in usage), flush=True)
        if spares_daemons and not baseline:
            baseline = usage
        for node, before, now in zip(cluster.nodes, baseline, usage):
            for what, allowed in GROWTH.items():
                if now[what] > before[what] + allowed:
                    raise LabError(f"the {what} of {node} grew from {before[what]} to {now[what]}")
    if faults := cluster.faults():
        raise LabError("\n".join(faults))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--rounds", type=int, default=500, help="a multiple of 10; default: 500")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32), help="picks the faults")
    options = parser.parse_args()
    if options.rounds <= 0 or options.rounds % CHECKPOINTS:
        parser.error(f"--rounds must be a positive multiple of {CHECKPOINTS}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(f"seed {options.seed}")
    with Cluster(3) as cluster:
        try:
            soak(cluster, options.rounds, random.Random(options.seed))
        except LabError as error:
            for title, text in cluster.log_tails().items():
                print(f"--- {title}\n{text}", file=sys.stderr)
            print(f"scripts/soak: {error}", file=sys.stderr)
            return 1
    print("Nothing was left behind, and nothing grew past its limit.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
