"""Clean-up beside damage, backups, and commits that take up old files."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness.brake import Brake
from harness.cleaning import NOTHING, age_files, files, gc, ids, path_of, replace_orders, verify
from harness.nessie import Nessie, put
from harness.sales import publish_shop, run_job, set_policy, stage_order
from harness.server import Server
from harness.tables import append
from pyiceberg.exceptions import RESTError

REGISTER = "/iceberg/v1/main/namespaces/sales/register"


@pytest.fixture
def shop(server):
    publish_shop(server)
    server.weir("branch", "delete", "shop")
    set_policy(server, [NOTHING])
    return server


def damage(server, *locations):
    """Restarts the server too, since it keeps what it has read."""
    for location in locations:
        path_of(location).write_bytes(b"damaged")
    server.stop()
    server.start()


def manifests(table):
    return [manifest.manifest_path for manifest in table.current_snapshot().manifests(table.io)]


def borrow(server, folder, keep_mapping):
    """A table on a branch with a file of its own, and one in `folder` that no other table has."""
    table = append(server.branch("borrow"), "sales.borrower", id=[1])
    borrowed = folder / "data/borrowed.parquet"
    pq.write_table(pa.table({"id": [2]}), borrowed)
    table.add_files([f"file://{borrowed}"])
    if not keep_mapping:
        table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    return table, borrowed


def home(server, table="sales.orders"):
    return path_of(server.catalog().load_table(table).location())


@pytest.mark.parametrize("part", ["manifest", "metadata"])
def test_an_unreadable_table_that_may_borrow_stops_all_deletion(shop, part):
    table, _ = borrow(shop, home(shop), keep_mapping=part == "manifest")
    damage(shop, manifests(table)[0] if part == "manifest" else table.metadata_location)
    before = files(shop)
    assert "none at all is deleted" in gc(shop, "--apply")["skipped"]["sales.borrower"]
    assert files(shop) >= before


def test_the_readable_manifests_of_a_damaged_table_still_count(shop):
    table, borrowed = borrow(shop, home(shop), keep_mapping=False)
    damage(shop, manifests(table)[1])
    assert gc(shop, "--apply")["files"] > 0
    assert borrowed.exists()


def test_a_folder_that_once_lent_files_is_spared_while_a_table_is_unreadable(shop):
    table, borrowed = borrow(shop, home(shop), keep_mapping=False)
    gc(shop, "--apply")
    damage(shop, *manifests(table))
    for _ in range(2):
        assert "sales.borrower" in gc(shop, "--apply")["skipped"]
        assert borrowed.exists()


def test_an_adopted_folder_is_spared_while_a_table_is_unreadable(shop):
    old = shop.warehouse / "old"
    table = shop.catalog().create_table("sales.old", pa.schema([("id", "int64")]), f"file://{old}")
    table.append(pa.table({"id": [1]}))
    shop.weir("gc", "--adopt", "sales.old")
    table, borrowed = borrow(shop, old, keep_mapping=False)
    damage(shop, *manifests(table))
    gc(shop, "--apply")
    assert borrowed.exists()


def test_a_branch_cannot_go_back_to_a_snapshot_that_was_let_go(shop):
    table = shop.branch("work").load_table("sales.orders")
    for order in (3, 4):
        table.overwrite(pa.table({"id": [order], "customer_id": [1]}))
    published, _, let_go, _, _ = (snapshot.snapshot_id for snapshot in table.snapshots())
    gc(shop, "--apply")
    with pytest.raises(RESTError, match="has expired"):
        table.manage_snapshots().set_current_snapshot(let_go).commit()
    assert ids(shop, "work") == [4]
    table.manage_snapshots().set_current_snapshot(published).commit()
    assert ids(shop, "work") == [1, 2]


@pytest.mark.sanitized
def register_through_iceberg(server, location):
    body = {"name": "orders", "metadata-location": location, "overwrite": True}
    return server.request("POST", REGISTER, json=body)


def register_through_nessie(server, location):
    nessie = Nessie(server)
    staged = nessie.content("etl", "sales.orders") | {"metadataLocation": location}
    body = {"commitMeta": {"message": "old"}, "operations": [put("sales.orders", staged)]}
    return server.request("POST", f"/api/v2/trees/main@{server.head()}/history/commit", json=body)


@pytest.mark.parametrize("register", [register_through_iceberg, register_through_nessie])
def test_a_file_that_goes_while_it_is_being_registered_never_lands(tmp_path, register):
    brake = Brake(tmp_path)
    with Server(tmp_path / "weir", config=f"engine: {{duckdb: {brake.program}}}") as server:
        publish_shop(server)
        set_policy(server, [NOTHING])
        stage_order(server, "etl", 3)
        table = server.catalog("etl").load_table("sales.orders")
        old = table.metadata_location
        saved = path_of(old).read_bytes()
        table.transaction().set_properties(later="yes").commit_transaction()
        age_files(server)

        with ThreadPoolExecutor() as pool:
            with brake.held():
                reply = pool.submit(register, server, old)
                brake.await_audit()
                server.weir("gc", "--apply")
                assert not path_of(old).exists()
            assert "has expired" in reply.result().text
        assert ids(server) == [1, 2]

        path_of(old).write_bytes(saved)
        assert register(server, old).ok
        assert ids(server) == [1, 2, 3]


def test_running_and_queued_publishes_keep_the_files_of_deleted_branches(tmp_path):
    brake = Brake(tmp_path)
    with Server(tmp_path / "weir", config=f"engine: {{duckdb: {brake.program}}}") as server:
        publish_shop(server)
        set_policy(server, [NOTHING])
        branches = {"running": 3, "queued": 4}
        for branch, order in branches.items():
            stage_order(server, branch, order)
        age_files(server)
        with ThreadPoolExecutor() as pool, brake.held():
            jobs = [pool.submit(run_job, server, "running")]
            brake.await_audit()
            jobs.append(pool.submit(run_job, server, "queued"))
            while "queued" not in server.request("GET", "/weir/v1/queue", 200).text:
                assert not jobs[1].done()
            for branch in branches:
                server.weir("branch", "delete", branch)
            server.weir("gc", "--apply")
        assert [job.result()["error"] for job in jobs] == [None, None]
        assert ids(server) == [1, 2, 3, 4]


def test_a_restored_catalog_does_not_resume_the_originals_clean_up(shop, tmp_path):
    data = home(shop) / "data"
    for number in range(20000):
        (data / f"orphan-{number}.parquet").touch()
    age_files(shop)
    run = shop.request("POST", "/weir/v1/gc", 200, json={"apply": True}).json()
    while run["state"] == "running" and run["files"] == 0:
        run = shop.request("GET", "/weir/v1/gc", 200).json()
    shop.kill()
    assert files(shop, "orphan-*")
    shop.tool("backup", shop.folder, tmp_path / "backup")
    shop.restore(tmp_path / "backup").start()
    shop.request("GET", "/weir/v1/gc", 404)


def test_a_backup_from_before_a_clean_up_verifies_after_its_own(shop, tmp_path):
    replace_orders(shop, "one", 3)
    shop.weir("tag", "create", "as-backed-up")
    shop.tool("backup", shop.folder, tmp_path / "backup")
    gc(shop, "--apply")
    shop.restore(tmp_path / "backup").start()
    shop.weir("verify", "main", "--trust", shop.folder / "signing.pub", status=8)
    assert gc(shop, "--apply")["skipped"] == {}
    verify(shop)
    assert ids(shop) == [3]
