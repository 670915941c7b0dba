"""Starting a private cluster or joining one. Ray reads its settings as it is imported, so that comes last."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tinypareto.errors import UserError
from tinypareto.runners.cluster.request import AUTO, LOCAL

REACH_SECONDS = 5
DISCREET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or Ray finds its own address by way of a public one
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` makes it upload the working folder
}
NO_TPU = {"TPU": 0.0}  # or a node asks Google's metadata server


def isolate(home: Path) -> None:
    """Make this process start nodes that contact nothing, and share nothing with the user's own Ray."""
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        del os.environ[name]
    # Without this file, a head asks three clouds' metadata servers which of them it runs on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(DISCREET, HOME=str(home), RAY_TMPDIR=str(home), RAY_worker_niceness="0")


@contextmanager
def connected(address: str, home: Path) -> Iterator[None]:
    """A private cluster keeps its files in `home`."""
    if address != LOCAL:
        _join(address)
        yield  # the actors end with this process
        return
    isolate(home)
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # absolute by now, as the workers need them
    os.chdir(home)  # Ray puts the working folder on its workers' path
    import ray

    try:
        ray.init(
            LOCAL,
            resources=NO_TPU,
            include_dashboard=False,
            log_to_driver=False,
            _node_ip_address="127.0.0.1",
        )
        yield
    finally:
        ray.shutdown(wait_for_processes=True)


def _join(address: str) -> None:
    """Ray would retry each of these faults for a minute or more."""
    os.environ.update(DISCREET)
    os.environ.setdefault("RAY_gcs_server_port_wait_time_s", "1")  # one attempt
    os.environ.setdefault("RAY_py_gcs_connect_timeout_s", str(REACH_SECONDS))
    import ray
    from ray._private.services import find_node_ids, get_ray_address_from_environment

    try:
        head = get_ray_address_from_environment(AUTO, None) if address == AUTO else address
    except ConnectionError:
        raise UserError("No Ray cluster runs on this machine. Start one, or use --cluster local.") from None
    host, _, port = head.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), REACH_SECONDS).close()
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot reach a cluster at {head}: {error}. Give the address that `ray start --head` printed."
        ) from None
    if not find_node_ids():  # type: ignore[no-untyped-call]
        raise UserError(
            f"This machine is no node of the cluster at {head}. Run the search on one, or first join with: "
            f"ray start --address {head} --num-cpus 0"
        )
    try:
        ray.init(head, log_to_driver=False)
    except ray.exceptions.AuthenticationError:
        raise UserError(
            f"The cluster at {head} needs its token, and this one is missing or wrong. Put what "
            "`ray get-auth-token` prints on the head in ~/.ray/auth_token, in RAY_AUTH_TOKEN or in the file "
            "that RAY_AUTH_TOKEN_PATH names. For a cluster that has none, set RAY_AUTH_MODE=disabled."
        ) from None
    except (ConnectionError, RuntimeError) as error:
        said = " ".join(str(error.__cause__ or error).split())
        raise UserError(f"Cannot join the cluster at {head}. {said:.400}") from None
