"""Real OpenTofu, with both lines of the Docker provider."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from lab import WHOAMI, Client, Load, churn, wait_until, wait_until_equal
from lab.terraform import PROVIDERS, REPLACE_SOCKET, Terraform, preamble

pytestmark = [pytest.mark.shoal_only, pytest.mark.needs(Client.TOFU)]
each_provider = pytest.mark.parametrize("provider", PROVIDERS)

IMAGE = WHOAMI + ":latest"
EXAMPLE = Path(__file__).parents[3] / "examples/terraform/main.tf"


@dataclass(frozen=True)
class App:
    """A published service with a network and a secret of its own."""

    provider: str
    number: int = 1
    creates_first: bool = True
    converges: bool = False
    release: str = "1"  # A container label.
    colour: str = "red"  # In the environment.
    network_release: str = "1"
    subnet: int = 0
    password: str = "first"
    health: str = "true"
    network_by: str = "id"
    order: str = "start-first"

    @property
    def name(self):
        return f"app{self.number}"

    @property
    def port(self):
        return 8000 + self.number

    def __str__(self):
        lifecycle = f"lifecycle {{ create_before_destroy = {str(self.creates_first).lower()} }}"
        timeout = "2m" if self.health == "true" else "20s"  # A service that is never healthy uses all of it.
        converge = f'converge_config {{\ndelay = "1s"\ntimeout = "{timeout}"\n}}' if self.converges else ""
        network_key = "name" if self.provider.startswith("3") else "id"
        return f"""
resource "docker_network" "{self.name}" {{
  name   = "{self.name}"
  driver = "overlay"
  ipam_config {{ subnet = "10.{self.number}.{self.subnet}.0/24" }}
  labels {{
    label = "release"
    value = "{self.network_release}"
  }}
  {lifecycle}
}}
resource "docker_secret" "{self.name}" {{
  name = "{self.name}"
  data = base64encode("{self.password}")
  {lifecycle}
}}
resource "docker_service" "{self.name}" {{
  name = "{self.name}"
  task_spec {{
    container_spec {{
      image = "{IMAGE}"
      env = {{ COLOUR = "{self.colour}", A = "1", B = "2", C = "3", D = "4" }}
      stop_grace_period = "10s"
      labels {{
        label = "release"
        value = "{self.release}"
      }}
      healthcheck {{
        test     = ["CMD", "{self.health}"]
        interval = "1s"
        retries  = 600
      }}
      secrets {{
        secret_id   = docker_secret.{self.name}.id
        secret_name = docker_secret.{self.name}.name
        file_name   = "password"
      }}
    }}
    networks_advanced {{ {network_key} = docker_network.{self.name}.{self.network_by} }}
  }}
  update_config {{
    order   = "{self.order}"
    monitor = "1s"
  }}
  endpoint_spec {{
    ports {{
      target_port    = 80
      published_port = {self.port}
    }}
  }}
  {converge}
  {lifecycle}
}}
"""


def text_of(*apps, host=REPLACE_SOCKET):
    return preamble(host) + "".join(map(str, apps))


def load_on(cluster, apps):
    return Load(lambda app=app, node=node: cluster.client.net.ask(node.address, app.port, timeout=5)
                for app in apps for node in cluster.nodes)


def settled_task(cluster, app):
    """Waits until the app has one running container in the whole cluster, which answers through every node."""

    def check():
        (task,) = cluster.service(app.name).running()
        assert [found["Id"] for node in cluster.nodes for found in node.engine.api.get("/containers/json")
                if found["Names"][0].startswith(f"/{app.name}.")] == [task.container_id]
        assert {cluster.client.net.ask(node.address, app.port).host for node in cluster.nodes} == {task.host}
        return task

    wait_until(lambda: len(cluster.service(app.name).running()) == 1, f"one task of {app.name}")
    return wait_until(check, f"{app.name} to settle")


def assert_nothing_is_left(cluster):
    api = cluster.manager.api
    assert api.get("/services") == api.get("/secrets") == []
    assert [network["Name"] for network in api.get("/networks", filters={"scope": ["swarm"]})] == ["ingress"]
    churn.wait_until_nothing_is_left(cluster)


@each_provider
def test_objects_are_replaced_under_the_same_name(boot, provider):
    """In Swarm, each create under create_before_destroy ends in "name conflicts with an existing object"."""
    cluster = boot(2)
    cluster.form()
    terraform = Terraform(cluster.manager, provider)
    apps = [App(provider, 1), App(provider, 2, converges=True), App(provider, 3, creates_first=False),
            App(provider, 4, creates_first=False, converges=True)]

    def apply(**changes):
        apps[:] = [replace(app, **changes) for app in apps]
        before = {service["Spec"]["Name"]: service["ID"] for service in cluster.manager.api.get("/services")}
        terraform.apply(text_of(*apps))
        terraform.assert_no_changes()
        return [cluster.service(app.name).inspect()["ID"] != before.get(app.name) for app in apps]

    def tasks():
        return [settled_task(cluster, app) for app in apps]

    apply()
    tasks()
    with load_on(cluster, apps[:2]) as load:
        assert not any(apply(colour="blue"))
        assert all("COLOUR=blue" in task.container()["Config"]["Env"] for task in tasks())

        assert all(apply(release="2"))
        assert all(task.container()["Config"]["Labels"]["release"] == "2" for task in tasks())

        assert all(apply(network_release="2"))
        assert all(task.addresses[app.name].startswith(f"10.{app.number}.0.") for app, task in zip(apps, tasks()))

        assert all(apply(subnet=1))
        assert all(task.addresses[app.name].startswith(f"10.{app.number}.1.") for app, task in zip(apps, tasks()))

        apps[:2] = [replace(app, password="second") for app in apps[:2]]
        assert not any(apply())
        assert [task.run("cat /run/secrets/password").stdout for task in tasks()] == ["second"] * 2 + ["first"] * 2
        load.wait_for_more()
    assert load.failures == []

    terraform.destroy()
    assert_nothing_is_left(cluster)


@each_provider
def test_a_successor_that_never_becomes_healthy_costs_no_request(boot, provider):
    cluster = boot(2)
    cluster.form()
    terraform = Terraform(cluster.manager, provider)
    hasty, careful = apps = App(provider, 1), App(provider, 2, converges=True)
    terraform.apply(text_of(*apps))
    first = [settled_task(cluster, app) for app in apps]
    careful_before = cluster.service(careful.name).inspect()

    with load_on(cluster, apps) as load:
        broken = [replace(app, release="2", health="false") for app in apps]
        assert "did not converge" in terraform.apply(text_of(*broken), check=False).error
        # One predecessor has its name back. The other has been deleted, and serves all the same.
        assert cluster.service(careful.name).inspect() == careful_before
        assert cluster.service(hasty.name).running() == []
        assert sorted(cluster.manager.docker("service ls --format {{.Name}}").lines) == [hasty.name, careful.name]
        for app, task in zip(apps, first):
            assert cluster.client.net.hosts_behind(cluster.manager.address, app.port) == {task.host}

        terraform.apply(text_of(*(replace(app, release="3") for app in apps)))
        terraform.assert_no_changes()
        for app in apps:
            assert settled_task(cluster, app).container()["Config"]["Labels"]["release"] == "3"
        load.wait_for_more()
    assert load.failures == []

    terraform.apply(text_of(broken[0]))
    terraform.destroy()
    assert_nothing_is_left(cluster)


@each_provider
def test_a_second_apply_finishes_what_a_killed_manager_cut_short(boot, provider):
    cluster = boot(2)
    cluster.form()
    manager = cluster.manager
    terraform = Terraform(manager, provider)
    apps = [App(provider, 1), App(provider, 2, converges=True)]
    terraform.apply(text_of(*apps))
    for app in apps:
        settled_task(cluster, app)

    with load_on(cluster, apps) as load:
        text = text_of(*(replace(app, release="2") for app in apps))
        applying = terraform.start_apply(text)
        wait_until_equal(lambda: len(manager.api.get("/services")), 4, "the number of services")
        manager.daemon.kill()
        assert wait_until(lambda: applying.status, "the apply to fail") == 1
        manager.daemon.start()
        cluster.wait_ready()

        terraform.apply(text)
        terraform.assert_no_changes()
        for app in apps:
            assert settled_task(cluster, app).container()["Config"]["Labels"]["release"] == "2"
        assert len(manager.api.get("/services")) == len(apps)
        load.wait_for_more()
    assert load.failures == []

    terraform.destroy()
    assert_nothing_is_left(cluster)


@each_provider
def test_a_service_that_gives_its_network_by_name_follows_it_over_tcp(boot, provider):
    cluster = boot(1)
    node = cluster.manager
    node.daemon.stop()
    node.daemon.start("--listen", "tcp://127.0.0.1:2375")
    cluster.form()
    terraform = Terraform(node, provider)
    app = App(provider, network_by="name", order="stop-first")
    terraform.apply(text_of(app, host="tcp://127.0.0.1:2375"))
    terraform.assert_no_changes()
    settled_task(cluster, app)
    refusal = terraform.apply(text_of(replace(app, release="2"), host="tcp://127.0.0.1:2375"), check=False).error
    assert "name conflicts with an existing object" in refusal and "shoal.replace=true" in refusal

    with load_on(cluster, [app]) as load:
        terraform.apply(text_of(replace(app, subnet=1), host="tcp://127.0.0.1:2375/replace"))
        terraform.assert_no_changes()
        wait_until(lambda: settled_task(cluster, app).addresses[app.name].startswith("10.1.1."), "the task to move")
        load.wait_for_more()
    assert load.failures == []
    terraform.destroy()
    assert_nothing_is_left(cluster)


FULL_SPEC = """
resource "docker_network" "back" {
  name       = "back"
  driver     = "overlay"
  attachable = true
  options    = { "com.docker.network.driver.mtu" = "1400" }
}
resource "docker_config" "page" {
  name = "page"
  data = base64encode("hello")
}
resource "docker_service" "bare" {
  name = "bare"
  task_spec {
    container_spec { image = "IMAGE" }
  }
}
resource "docker_service" "full" {
  name = "full"
  labels {
    label = "shoal.replace"
    value = "true"
  }
  task_spec {
    container_spec {
      image       = "IMAGE"
      hostname    = "full"
      env         = { A = "1", B = "2", C = "3", D = "4", E = "5" }
      dir         = "/"
      stop_signal = "SIGTERM"
      sysctl      = { "net.core.somaxconn" = "512" }
      hosts {
        host = "db"
        ip   = "192.0.2.99"
      }
      dns_config { nameservers = ["192.0.2.1"] }
      mounts {
        type   = "tmpfs"
        target = "/scratch"
      }
      configs {
        config_id   = docker_config.page.id
        config_name = docker_config.page.name
        file_name   = "/page"
      }
    }
    resources {
      limits { memory_bytes = 67108864 }
    }
    restart_policy {
      condition = "on-failure"
      delay     = "3s"
      window    = "1m"
    }
    placement {
      constraints = ["node.role==manager"]
      platforms {
        architecture = "amd64"
        os           = "linux"
      }
    }
    log_driver { name = "json-file" }
    networks_advanced {
      NETWORK_KEY = docker_network.back.id
      aliases     = ["www"]
    }
  }
  mode {
    replicated { replicas = REPLICAS }
  }
  rollback_config { parallelism = 2 }
  endpoint_spec {
    ports {
      target_port    = 80
      published_port = 9090
    }
    ports { target_port = 81 }
    ports {
      target_port    = 80
      published_port = 8080
      protocol       = "udp"
    }
  }
}
"""


@each_provider
def test_a_bare_and_a_full_spec_read_back_as_written_and_scaling_restarts_nothing(cluster, manager, provider):
    terraform = Terraform(manager, provider)
    text = preamble(manager.docker_host) + FULL_SPEC.replace("IMAGE", IMAGE).replace(
        "NETWORK_KEY", "name" if provider.startswith("3") else "id")
    terraform.apply(text.replace("REPLICAS", "1"))
    terraform.assert_no_changes()
    first = cluster.service("full").wait_task()
    terraform.apply(text.replace("REPLICAS", "2"))
    terraform.assert_no_changes()
    assert first in cluster.service("full").wait_running(2) and len(cluster.service("full").tasks()) == 2
    terraform.destroy()


def test_the_example(cluster, manager):
    terraform = Terraform(manager, PROVIDERS[-1])
    terraform.write(EXAMPLE.read_text())
    (terraform.folder / "terraform.tfvars").write_text(f'image = "{IMAGE}"')
    terraform.run("apply -auto-approve")
    terraform.assert_no_changes()
    first = cluster.service("web").wait_running(2)
    terraform.run("apply -auto-approve -var release=2")
    cluster.service("web").wait_running(2, replacing=first)
    terraform.destroy()
