"""examples/shop, as it is. The lab's own builds of its programs stand in for the images that it names."""

import shutil
from pathlib import Path

import pytest
from support.compose import NEEDS_COMPOSE, Project

from lab import BUSYBOX, POSTGRES, TRAEFIK, Client, Load, wait_until

pytestmark = [*NEEDS_COMPOSE, pytest.mark.needs(Client.TRAEFIK), pytest.mark.timeout(900)]

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/shop"


def test_the_shop_serves_through_a_failed_and_a_good_migration_and_makes_a_backup(boot, tmp_path):
    cluster = boot(2)
    cluster.form()
    manager = cluster.manager
    for image in (POSTGRES, TRAEFIK):
        cluster.load_image(image, [manager])
    for image, name in {BUSYBOX: "busybox:musl", POSTGRES: "postgres:15-alpine", TRAEFIK: "traefik:v3"}.items():
        manager.docker(f"tag {image} {name}")
    shop = Project(manager, shutil.copytree(EXAMPLE, tmp_path / "shop"))
    shop.env["DB_PASSWORD"] = "pa$$ word"

    def products():
        response = cluster.client.net.get(manager.address, 80, "/products", timeout=30)
        assert response.status == 200
        return response.json

    shop.deploy(timeout=400)
    assert wait_until(products, "the shop to answer") == ["coffee", "tea"]
    assert cluster.service("shop_db").wait_task().run("cat /run/secrets/db_password").stdout == "pa$$ word"
    assert manager.net.get("127.0.0.1", 8080, "/api/version", timeout=30).status == 200
    assert not cluster.client.net.accepts(manager.address, 8080)
    assert cluster.service("shop_backup").tasks() == []

    schema = shop.folder / "app/schema.sql"
    first = schema.read_text()
    with Load([products]) as load:
        schema.write_text(first + "INSERT INTO prodcuts VALUES ('milk');\n")
        assert 'relation "prodcuts" does not exist' in shop.deploy(check=False).error
        schema.write_text(first + "INSERT INTO products VALUES ('milk') ON CONFLICT DO NOTHING;\n")
        shop.deploy()
    assert load.failures == []
    assert products() == ["coffee", "milk", "tea"]

    shop.shoal("job run shop_backup")
    (dump,) = [path for node in cluster.nodes for path in node.folder.glob("docker/volumes/shop_backups/_data/*.sql")]
    assert "milk" in dump.read_text()
    manager.doctor()
