import json
import subprocess
import sys
from pathlib import Path

from radmod_jax.experiments import config_file

LAUNCH = Path(__file__).parents[2] / "launch.py"
CONFIG = """
from radmod_jax.experiments.config_file import get_config as built_in

def get_config(seed):
    return built_in({!r}) | {{"seed": int(seed)}}
"""


def launch(folder, *flags):
    return subprocess.run([sys.executable, LAUNCH, *flags], cwd=folder, capture_output=True, text=True)


def test_it_takes_an_argument_a_flagfile_and_a_log_folder(tiny_config, tmp_path):
    (tmp_path / "mine.py").write_text(CONFIG.format(tiny_config))
    (tmp_path / "flags").write_text("--config=mine.py:7\n--config.stages.probe.weight_decay=0.25\n")
    done = launch(tmp_path, "--flagfile=flags", "--config.data.snr_db", "-5", "--log_dir=.")
    assert done.returncode == 0 and "Test accuracy" in done.stdout, done.stderr
    stored = config_file.dotted(json.loads((tmp_path / "runs/mine-7/config.json").read_text())["config"])
    assert [stored[name] for name in ("seed", "data.snr_db", "stages.probe.weight_decay")] == [7, -5, 0.25]
    assert "probe 30/30" in (tmp_path / "launch.INFO").read_text()


def test_a_missing_config_or_argument_is_one_line(cli, tiny_config, tmp_path):
    assert "--config" in launch(tmp_path).stderr.splitlines()[0]
    assert "FILE.py[:ARGUMENT]" in cli("train", f"--config={tiny_config}:extra").complaint
