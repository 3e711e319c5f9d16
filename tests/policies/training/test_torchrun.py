"""Training on several workers: two on this host, and one each in two network namespaces."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.distributed import HashStore

from alight_policies.checkpoint import load_checkpoint
from alight_policies.runtime.policy import load_policy
from alight_policies.training.process_group import _name_this_attempt
from hosts import HERE, THERE

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
TRAIN = ["-m", "alight_cli", "train", "nav", "--robot", "jackal", "--json"]
pytestmark = pytest.mark.slow


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def end(process):
    with suppress(psutil.NoSuchProcess):
        for each in [*psutil.Process(process.pid).children(recursive=True), process]:
            each.kill()
    process.communicate()


def test_workers_on_one_host_share_a_folder_and_one_alone_can_carry_on(tmp_path):
    team = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}".split()
    options = ["--steps", "65536", "--out", tmp_path]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    said = subprocess.check_output([*TORCHRUN, *team, *TRAIN, *options], env=environment)
    assert json.loads(said)["steps"] == 65536
    assert len(list((tmp_path / "tensorboard").iterdir())) == 1
    again = subprocess.check_output([sys.executable, *TRAIN, *options, "--resume"])
    assert json.loads(again)["steps"] == 65536
    assert json.loads(again)["training_collision"] > 0


def test_a_restart_does_not_hear_the_workers_before_it():
    def attempt(late):
        def join(rank):
            time.sleep(0.3 * (rank == late))
            return _name_this_attempt(store, rank, 3)

        with ThreadPoolExecutor(3) as workers:
            return set(workers.map(join, range(3)))

    store = HashStore()
    names = [attempt(late) for late in (0, 0, 2)]
    assert [len(each) for each in names] == [1, 1, 1]
    assert len(set.union(*names)) == 3


def test_two_hosts_carry_on_after_a_worker_is_killed_and_its_disk_is_lost(tmp_path, other_host):
    folders = [tmp_path / "here", tmp_path / "there"]
    hosts = ([], HERE, "near"), (other_host.prefix, THERE, "far")
    with ExitStack() as stack:
        launchers = []
        for (prefix, address, interface), folder in zip(hosts, folders, strict=True):
            team = f"""--nnodes 2 --nproc-per-node 1 --max-restarts 1 --local-addr {address}
                --rdzv-backend c10d --rdzv-endpoint {HERE}:29400 --rdzv-id test
                --rdzv-conf is_host={int(not prefix)}""".split()
            command = [*prefix, *TORCHRUN, *team, *TRAIN, "--minutes", "0.7", "--out", folder]
            environment = os.environ | {"GLOO_SOCKET_IFNAME": interface, "NUMBA_NUM_THREADS": "1"}
            launchers.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
            stack.callback(end, launchers[-1])
        while not all((folder / "policy.onnx").exists() for folder in folders):
            assert [each.poll() for each in launchers] == [None, None]
            time.sleep(0.1)
        kept = load_checkpoint(folders[0] / "checkpoint.npz")[0]["steps"]
        (worker,) = psutil.Process(launchers[1].pid).children()
        worker.kill()
        folders[1].rename(tmp_path / "lost")
        reports = [json.loads(each.communicate(timeout=240)[0]) for each in launchers]
    assert 0 < kept < reports[0]["steps"] == reports[1]["steps"]
    assert reports[1]["training_success"] > 0.6
    here, there = (load_checkpoint(folder / "checkpoint.npz")[1]["weights"] for folder in folders)
    assert np.array_equal(here, there)
    assert load_policy(folders[1] / "policy.onnx").metadata.lineage[0].steps == reports[1]["steps"]
    log = EventAccumulator(str(folders[1] / "tensorboard")).Reload()
    assert log.Scalars("success")[0].step > kept
