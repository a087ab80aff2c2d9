"""A Ray cluster of several nodes on this machine, for the tests and the benchmark.

Ray probes outside addresses as it starts, and listens on every interface. So this starts it only
in a network namespace that has nothing but loopback.
"""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

HOW = "unshare -rn sh -c 'ip link set lo up && exec \"$@\"' - COMMAND..."


def require_isolation() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise RuntimeError(
            f"Ray is started only where loopback is the one interface, and here there are "
            f"{', '.join(interfaces)}; run this as: {HOW}"
        )


@contextmanager
def cluster(nodes: int, cpus: int, object_store: int) -> Iterator[None]:
    """Starts `nodes` nodes, each with these CPUs and bytes of object store, and connects."""
    require_isolation()
    # A short path, because Ray puts sockets in it.
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as home:
        settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_TMPDIR": home}
        with mock.patch.dict(os.environ, settings):
            import ray
            from ray.cluster_utils import Cluster

            started = Cluster(enable_token_auth=False)
            try:
                for _ in range(nodes):
                    started.add_node(
                        num_cpus=cpus, object_store_memory=object_store, include_dashboard=False
                    )
                ray.init(address=started.address, log_to_driver=False)
                yield
            finally:
                ray.shutdown()
                started.shutdown()  # type: ignore[no-untyped-call]
