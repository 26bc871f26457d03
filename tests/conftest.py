import gc
import json
import os
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import pytest

# Set before JAX loads, and inherited by workers and subprocesses: they share what they compile, and the
# user's own cache is left alone.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _compiled = tempfile.TemporaryDirectory(prefix="radmod-compiled-")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _compiled.name
    os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = "-1"
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
    # Most of the suite's time is LLVM's, spent on programs that then run once or twice.
    _older_emitters = "--xla_cpu_use_fusion_emitters=false" * version("jax").startswith("0.10.")
    os.environ["XLA_FLAGS"] = (
        "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
        f"--xla_cpu_parallel_codegen_split_count=1 {_older_emitters} {os.environ.get('XLA_FLAGS', '')}"
    )
os.environ["HF_HUB_OFFLINE"] = "1"
gc.set_threshold(100_000)  # JAX's caches grow large, and each full collection walks them


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def objects(self):
        """What `--json` printed."""
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def complaint(self):
        """The message of a refusal, which must be one line after any progress."""
        lines = [line for line in self.err.splitlines() if line.startswith("radmod: ")]
        assert self.code == 1 and len(lines) == 1 and self.err.rstrip().endswith(lines[0]), self
        return lines[0]


@pytest.fixture
def cli(capsys):
    from radmod_jax.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def tiny_config():
    return str(Path(__file__).with_name("tiny_config.py"))


@pytest.fixture(scope="session")
def tiny(tiny_config):
    """Builds the tiny run, with dotted overrides."""
    from radmod_jax.experiments import config_file
    from radmod_jax.experiments.kinds import run_of

    return lambda overrides=None: run_of(
        config_file.overridden(config_file.read(tiny_config), overrides or {})
    )


@pytest.fixture(scope="session")
def tiny_run(tiny, tmp_path_factory):
    """The folder of a finished tiny run. Tests must not change it."""
    workdir = tmp_path_factory.mktemp("tiny") / "run"
    tiny()(workdir)
    return workdir
