"""Which content of a secret or config a service gets, and the way back to earlier content."""

import base64

import pytest

from lab import WHOAMI, Client, wait_until_equal

pytestmark = pytest.mark.shoal_only


def deploy(cluster, kind, content, replicas=1, client=Client.DOCKER):
    """The stack's one service exits at once if the content is `fatal`. Returns what the CLI warned of."""
    file = cluster.manager.folder / "content"
    file.write_text(content)
    return cluster.deploy("app", f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    entrypoint: [sh, -c, "grep -q fatal /file && exit 1; exec sleep 9999"]
    stop_signal: SIGKILL
    {kind}s: [{{source: key, target: /file}}]
    deploy:
      replicas: {replicas}
      update_config: {{failure_action: rollback, monitor: {"1m" if content == "fatal" else "1ms"}}}
      rollback_config: {{monitor: 1ms}}
{kind}s:
  key: {{file: {file}}}
""", "--resolve-image never", client=client).stderr


def contents(tasks):
    return [task.run("cat /file").stdout for task in tasks]


def wait_for_update(service, state):
    wait_until_equal(lambda: service.inspect().get("UpdateStatus", {}).get("State"), state, "the state of the update")


@pytest.mark.parametrize("client", [Client.DOCKER, pytest.param(Client.DOCKER_29, marks=pytest.mark.needs(
    Client.DOCKER_29))], ids=["installed", "29"])
def test_a_rollback_holds_through_scaling_until_the_next_deploy(cluster, manager, client):
    web = cluster.service("app_web")
    deploy(cluster, "secret", "good", client=client)
    first = web.wait_task()
    assert "app_key" not in deploy(cluster, "secret", "good", client=client)
    assert "content of secret app_key has changed" in deploy(cluster, "secret", "bad", client=client)
    bad = web.wait_task(replacing=first)
    assert contents([bad]) == ["bad"]
    manager.docker("service rollback --detach app_web", client=client)
    good = web.wait_task(replacing=bad)
    wait_for_update(web, "rollback_completed")

    for command in ("scale app_web=1", "scale app_web=2", "update --replicas 3 app_web",
                    "update --label-add team=a app_web"):
        manager.docker(f"service {command} --detach", client=client)
    tasks = web.wait_running(3)
    assert good in tasks and contents(tasks) == ["good"] * 3 and "UpdateStatus" not in web.inspect()

    # Like scaling, this deploy changes only the number of replicas in the spec.
    assert "content of secret app_key has changed" in deploy(cluster, "secret", "bad", replicas=2, client=client)
    assert contents(web.wait_running(2, replacing=tasks)) == ["bad"] * 2


def test_an_automatic_rollback_holds_through_scaling(cluster, manager):
    web = cluster.service("app_web")
    deploy(cluster, "secret", "good")
    first = web.wait_task()
    deploy(cluster, "secret", "fatal")
    wait_for_update(web, "rollback_completed")
    good = web.wait_task(replacing=first)

    assert "rollback" not in manager.docker("service scale app_web=2").stdout
    tasks = web.wait_running(2)
    assert good in tasks and contents(tasks) == ["good"] * 2


@pytest.mark.parametrize("kind", ["secret", "config"])
def test_the_last_five_contents_can_be_brought_back(cluster, manager, kind):
    def history():
        return manager.shoal(f"{kind} history --json app_key").json

    web = cluster.service("app_web")
    deploy(cluster, kind, "content-0")
    task = web.wait_task()
    assert "has no earlier content" in manager.shoal(f"{kind} rollback app_key", check=False).error
    for number in range(1, 8):
        found = manager.api.get(f"/{kind}s/app_key")
        manager.api.post(f"/{kind}s/app_key/update", version=found["Version"]["Index"],
                         body=found["Spec"] | {"Data": base64.b64encode(f"content-{number}".encode()).decode()})
    assert [(entry["Current"], entry["Services"]) for entry in history()] == [
        (True, []), *[(False, [])] * 4, (False, ["app_web"])]
    assert all(set(entry) == {"Edition", "WrittenAt", "Current", "Services"} for entry in history())
    table = manager.shoal(f"{kind} history app_key")
    assert [line.split()[0] for line in table.lines] == ["EDITION", *(str(entry["Edition"]) for entry in history())]

    for change, content in [(lambda: manager.docker("service update --detach --force app_web"), "content-7"),
                            (lambda: manager.shoal(f"{kind} rollback app_key"), "content-6"),
                            (lambda: manager.shoal(f"{kind} rollback app_key --to {history()[4]['Edition']}"),
                             "content-3")]:
        assert "app_web" in change().stdout
        task = web.wait_task(replacing=task)
        assert contents([task]) == [content]

    for command, cause in [("history nothing", f"{kind} nothing not found"), ("rollback 'a/b?c'", "a/b?c not found"),
                           ("history ' '", "the name is empty"), ("rollback app_key --to last", "is not an edition"),
                           ("rollback app_key --to 99999999", "has no edition 99999999")]:
        assert cause in manager.shoal(f"{kind} {command}", check=False).error
