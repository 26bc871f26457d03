"""Trains a config, or runs a sweep. The same command again resumes it.

    python launch.py --config=configs/supcon.py --workdir=runs/a --config.data.snr_db=-5

`--config.FIELD=VALUE` overrides any field, whether or not the file lists it.
"""

from absl import app, flags, logging

from radmod_jax.__main__ import main as radmod
from radmod_jax.huge_pages import restart_with_huge_pages

FLAGS = flags.FLAGS
_OWN = [
    flags.DEFINE_string("config", None, "FILE.py[:ARGUMENT], or a built-in config.", required=True),
    flags.DEFINE_string("workdir", None, "The run's folder. By default, runs/<config name>."),
    flags.DEFINE_string("worker", None, "I/N runs every Nth cell of a sweep, from cell I."),
    flags.DEFINE_string("coordinator", None, "Host 0's HOST:PORT, outside SLURM and TPU pods."),
    flags.DEFINE_integer("num-hosts", None, "With --coordinator: how many processes train."),
    flags.DEFINE_integer("host-id", None, "With --coordinator: this one's number, from 0."),
]
_ONLY = flags.DEFINE_multi_string("only", [], "ROW[:VALUE] runs only these cells of a sweep.")


def parse(argv: list[str]) -> list[str]:
    """Leaves the overrides to radmod's parser, since `config_flags` refuses fields that a file omits."""
    try:
        unparsed = FLAGS(argv, known_only=True)
    except flags.Error as error:
        raise SystemExit(f"radmod: {error}") from None
    if not FLAGS["verbosity"].present:  # an app's default would print each step of each checkpoint
        FLAGS.verbosity = logging.INFO if FLAGS.log_dir else logging.WARNING
    return unparsed


def main(argv: list[str]) -> None:
    if FLAGS.log_dir:
        logging.get_absl_handler().use_absl_log_file("launch")
    given = [f"--{flag.name}={flag.value}" for flag in _OWN if flag.value is not None]
    radmod(["train", *given, *(f"--only={cells}" for cells in _ONLY.value), *argv[1:]])


if __name__ == "__main__":
    restart_with_huge_pages()
    app.run(main, flags_parser=parse)
