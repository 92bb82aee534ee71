"""kill -9 at random moments under commits, publishes and clean-up."""

import os
import random

from harness.server import Server
from harness.workload import Workload

KILLS = 10 * int(os.environ.get("WEIR_TEST_SCALE", "1"))


def test_no_release_is_lost_torn_or_applied_twice(tmp_path):
    server = Server(tmp_path / "weir")
    # An address of its own, so that a request sent as it dies reaches no other test's server.
    server.listen = "127.0.0.9:0"
    delays = random.Random(9)

    with server:
        with Workload(server, pause=0.02) as load:
            while load.kills < KILLS and not load.stopping.wait(delays.uniform(0.01, 0.6)):
                load.kill_and_restart()
        server.weir("verify", "main", "--trust", server.folder / "signing.pub")
    assert load.kills == KILLS
    print(f"{KILLS} kills; releases: {dict(load.steps)}", server.tool("fsck", server.folder).stdout)
