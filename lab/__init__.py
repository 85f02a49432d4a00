"""A real cluster on one machine: hosts made of namespaces, on a switch that nothing links to the outside.

The tests and the quick start share it. It needs root and Python's standard library. See docs/testing.md.
"""

from lab.api import Api, ApiError, Response
from lab.clients import Client
from lab.cluster import Cluster
from lab.daemon import RELEASED_BINARY
from lab.engine import Release
from lab.errors import LabError
from lab.host import Host
from lab.images import BUSYBOX, POSTGRES, SERVERS, TRAEFIK, WHOAMI
from lab.load import Load
from lab.mesh import Mesh
from lab.node import ROUTER, Flavour, Node
from lab.process import CommandError
from lab.service import Service, Task
from lab.switch import OUTSIDE_ADDRESS, OUTSIDE_NAME
from lab.wait import WaitTimeout, wait_until, wait_until_equal

__all__ = [
    "Api", "ApiError", "BUSYBOX", "Client", "Cluster", "CommandError", "Flavour", "Host", "LabError", "Load", "Mesh",
    "Node", "OUTSIDE_ADDRESS", "OUTSIDE_NAME", "POSTGRES", "RELEASED_BINARY", "ROUTER", "Release", "Response",
    "SERVERS", "Service", "TRAEFIK", "Task", "WHOAMI", "WaitTimeout", "wait_until", "wait_until_equal",
]
