"""Runs that span devices and processes, or that are cut short."""

import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import pytest
from orbax.checkpoint import StandardCheckpointer
from safetensors.numpy import load_file

from radmod_jax.errors import RadmodError
from radmod_jax.training import devices
from radmod_jax.training.checkpoints import Checkpoints, Position

SAVE_OFTEN = "--config.checkpoint_seconds=0"


@pytest.fixture
def launch(tiny_config):
    started = []

    def start(workdir, *flags, devices=1):
        command = [sys.executable, "-m", "radmod_jax", "train", "--config", tiny_config, "--workdir", workdir]
        environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
        started.append(
            subprocess.Popen([*command, *flags], env=environment, stderr=subprocess.PIPE, text=True)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process):
    errors = process.communicate(timeout=240)[1]
    assert process.returncode == 0, errors
    return errors


def saved_steps(workdir):
    return [int(path.name) for path in workdir.glob("checkpoints/*") if path.name.isdigit()]


def wait_for(condition, process):
    deadline = time.monotonic() + 240
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.communicate(timeout=1)[1]
        time.sleep(0.002)


def losses(workdir):
    with StandardCheckpointer() as reader:
        path = workdir / "checkpoints" / str(max(saved_steps(workdir))) / "arrays"
        stored = reader.metadata(path).item_metadata.tree
        here = devices.replicated()
        like = {
            name: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=here) for name, leaf in stored.items()
        }
        return np.asarray(reader.restore(path, like)["losses"])


def assert_same_weights(one, other):
    np.testing.assert_equal(*(load_file(run / "model" / "model.safetensors") for run in (one, other)))


def test_a_run_stopped_and_then_killed_mid_save_resumes_to_the_same_weights(launch, tiny, tiny_run, tmp_path):
    process = launch(tmp_path, SAVE_OFTEN)
    wait_for(lambda: saved_steps(tmp_path), process)
    with pytest.raises(RadmodError, match="another run is using it"):
        tiny()(tmp_path)
    process.terminate()
    assert "the same command resumes" in finish(process)

    process = launch(tmp_path, SAVE_OFTEN)

    def frozen_while_saving_the_probe():
        if max(saved_steps(tmp_path), default=0) < 42 or not any(tmp_path.glob("checkpoints/*tmp*")):
            return False
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        return any(tmp_path.glob("checkpoints/*tmp*")) or process.send_signal(signal.SIGCONT)

    wait_for(frozen_while_saving_the_probe, process)
    process.kill()
    process.wait()
    assert not (tmp_path / "model").exists()

    tiny()(tmp_path)
    assert_same_weights(tmp_path, tiny_run)
    np.testing.assert_array_equal(losses(tmp_path), losses(tiny_run))


def test_four_devices_give_the_losses_of_one_and_hand_over_to_it(launch, tiny, tiny_run, tmp_path):
    process = launch(tmp_path, SAVE_OFTEN, "--config.loop=accelerator", devices=4)
    wait_for(lambda: max(saved_steps(tmp_path), default=0) >= 10, process)
    process.terminate()
    finish(process)
    assert not (tmp_path / "model").exists()
    tiny()(tmp_path)
    np.testing.assert_allclose(losses(tmp_path)[:15], losses(tiny_run)[:15], atol=1e-3)


def test_two_hosts_give_the_losses_of_one_and_survive_a_kill(launch, tiny, tiny_run, tmp_path):
    def two_hosts(*flags):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            address = f"127.0.0.1:{spare.getsockname()[1]}"
        hosts = (f"--coordinator={address}", "--num-hosts=2")
        return [launch(tmp_path / "two", *hosts, f"--host-id={index}", *flags) for index in range(2)]

    leader, other = two_hosts(SAVE_OFTEN)
    wait_for(lambda: saved_steps(tmp_path / "two"), leader)
    for process in (other, leader):  # a scheduler ends the rest of a job once one task has died
        process.kill()
        process.wait()
    assert 10 <= max(saved_steps(tmp_path / "two")) < 70
    shutil.copytree(tmp_path / "two", tmp_path / "one")

    for process in two_hosts():
        finish(process)
    tiny()(tmp_path / "one")
    for resumed in ("one", "two"):
        assert (tmp_path / resumed / "report.html").exists()
        np.testing.assert_allclose(losses(tmp_path / resumed)[:15], losses(tiny_run)[:15], atol=1e-3)


def test_a_full_disk_leaves_the_last_checkpoint(tmp_path):
    first, second = np.random.default_rng(0).random((2, 2**20), np.float32)
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(1, Position(step=1), devices.replicate({"weights": first}))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(RadmodError, match="cannot be written"):
            checkpoints.save(2, Position(step=2), devices.replicate({"weights": second}))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    reopened = Checkpoints(tmp_path)
    assert reopened.position().step == 1
    np.testing.assert_array_equal(reopened.restore({"weights": first})["weights"], first)
