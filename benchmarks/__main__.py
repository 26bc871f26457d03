"""Times every part beside its peers, each in a fresh process, and writes this device's tables in the docs."""

import argparse
import importlib.util
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from radmod_jax.xla.huge_pages import restart_with_huge_pages

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "speed.md"


def parts(on_cpu: bool) -> dict[str, list[str]]:
    """Each part's commands, as a module here and its arguments."""
    from radmod_jax.models import BACKBONES

    training = f"training_step {' '.join(BACKBONES)}" + ("" if on_cpu else " --compile")
    return {
        "peak": ["peak"],
        "transforms": ["transforms"],
        "generators": ["generators"],
        "predict": ["predicting"],
        "fitting": ["few_labels radar sig1024 other-streams --snr 20 --per-class 50"],
        "scanning": ["scanning speed start"],
        "growth": ["growth"],
        "pipelines": ["pipelines"],
        "backbones": [training, f"{training} --size 224 --batch 16"],
    }


def output_of(command: str) -> str:
    """Shows the output as it comes, and returns it."""
    arguments = [sys.executable, "-u", "-m", *f"benchmarks.{command}".split()]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, encoding="utf-8", cwd=ROOT) as process:
        lines = []
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return "".join(lines)


def with_results(page: str, part: str, device: str, results: str) -> str:
    """`page` with `results` in place of the device's earlier ones, or else at the end of the part."""
    opening, closing = f"<!-- {part} on {device} -->", f"<!-- end of {part} on {device} -->"
    block = f"{opening}\n{results.strip()}\n\n{closing}"
    page, replaced = re.subn(f"{opening}.*{closing}", lambda _: block, page, flags=re.DOTALL)
    end = f"<!-- end of {part} -->"
    return page if replaced else page.replace(end, f"{block}\n{end}")


def main() -> None:
    restart_with_huge_pages()  # as `radmod` does; the peers get them too
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves GPU memory for the others
    import jax

    device = jax.default_backend()
    commands = parts(device == "cpu")
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=commands, help=f"of {', '.join(commands)}; all by default"
    )
    parser.add_argument("--no-write", action="store_true", help=f"leave {PAGE.name} as it is")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(commands):
        parser.error(f"there is no part {min(unknown)!r}: choose from {', '.join(commands)}")

    failed = []
    for part in options.parts:
        print(f"## {part}\n", flush=True)
        if part == "backbones" and not importlib.util.find_spec("torchvision"):
            print("Not measured: it needs torchvision, which benchmarks/requirements.txt lists.\n")
            continue
        began = time.monotonic()
        try:
            results = "".join(map(output_of, commands[part]))
        except subprocess.CalledProcessError:
            failed.append(part)
            continue
        print(f"That took {time.monotonic() - began:.0f} s.\n")
        if not options.no_write:
            PAGE.write_text(with_results(PAGE.read_text("utf-8"), part, device, results), "utf-8")
    if failed:
        sys.exit(f"failed, so their tables are as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
