"""What the tests on virtual machines share: a stack, and ways to look at a guest."""

import functools
import re

import lab
from lab import WHOAMI, guest, images
from lab.guest import Guest
from lab.wait import in_parallel

wait_until = functools.partial(lab.wait_until, timeout=guest.TIMEOUT)
wait_until_equal = functools.partial(lab.wait_until_equal, timeout=guest.TIMEOUT)

ENGINE_SOCKET = "/run/docker-engine.sock"
RESOLVER = "shoal resolver .*/run/shoal"
STACK = f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    hostname: "{{{{.Node.Hostname}}}}"
    ports: ["8080:80"]
    networks: [front, back]
    secrets: [key]
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
    deploy: {{mode: global}}
networks:
  front: {{attachable: true}}
  back: {{driver_opts: {{encrypted: ""}}}}
secrets:
  key: {{external: true}}
"""


def pid_of(host, unit):
    return host.run(f"systemctl show --value --property MainPID {unit}").stdout


def state_of(host, unit):
    return host.run(f"systemctl show --value --property ActiveState {unit}").stdout


def server_at(host, socket, user="root"):
    """Shoal or Docker."""
    headers = host.run(f"runuser -u {user} -- curl --silent --head --unix-socket {socket} http://docker/_ping").stdout
    return re.search(r"^Server: (\w+)", headers, re.MULTILINE)[1]


def pid_in(host, container):
    return host.api.get(f"/containers/{container}/json")["State"]["Pid"]


def root_of(host, container):
    return f"/proc/{pid_in(host, container)}/root"


def socket_in(host, container):
    return f"{root_of(host, container)}/var/run/docker.sock"


def task_on(host):
    (container,) = host.api.get("/containers/json", filters={"name": ["app_web"]})
    return container["Id"]


def fetch(host, name):
    """Asks a whoami by name, from the network namespace of the task on that host."""
    in_task = f"nsenter --target {pid_in(host, task_on(host))} --net"
    lookup = f"{in_task} {root_of(host, task_on(host))}/bin/busybox nslookup -type=a {name} 127.0.0.11"
    return host.run(f"{in_task} curl --silent --max-time 20 $({lookup} | sed -n 's/^Address: //p')").json


def wait_until_serving(hosts):
    for host in hosts.guests:
        wait_until_equal(lambda: {hosts.lab.client.net.ask(host.address, 8080, timeout=10).host for _ in range(20)},
                         {"n1", "n2"}, f"the tasks behind {host}")


def load_whoami(hosts):
    image = hosts.lab.folder / "whoami.tar"
    images.RECIPES[WHOAMI].write_root(image)
    in_parallel(lambda host: host.docker("import --change", 'CMD ["/whoami"]', image, WHOAMI), hosts.guests)


def form_and_deploy(hosts, docker=Guest.docker):
    manager, worker = hosts.guests
    # An emulated machine can be silent for long, which says nothing about a failure.
    docker(manager, f"swarm init --advertise-addr {manager.address} --dispatcher-heartbeat 60s")
    docker(worker, f"swarm join --token {docker(manager, 'swarm join-token -q worker').stdout} {manager.address}:2377")
    docker(manager, "secret create key -", stdin="hush")
    docker(manager, "stack deploy --resolve-image never --compose-file - app", stdin=STACK)
    wait_until_serving(hosts)


def unit_of(host, program):
    """The systemd unit of the one process whose command line matches."""
    return host.run(f"ps --no-headers --format unit:80 --pid $(pgrep --full '{program}$')").stdout


def complaints(host, boot=0):
    """Shoal's errors, and systemd's warnings about Shoal's units and the engine's."""
    own = host.run(f"journalctl --boot {boot} --output cat --unit 'shoal*'").lines
    of_systemd = host.run(f"journalctl --boot {boot} --output cat --priority warning _PID=1").lines
    faults = r"^\S+ error |engine hangs|resolver has ended|[Ll]eft-over|remains running"
    return ([line for line in own if re.search(faults, line)]
            + [line for line in of_systemd if re.search("shoal|docker", line)])
