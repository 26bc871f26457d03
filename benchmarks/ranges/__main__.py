import argparse
import importlib
import pkgutil
from functools import partial

import radmod_jax as rm
from benchmarks import ranges
from benchmarks.ranges import sweep
from benchmarks.timing import print_table


def main() -> None:
    modules = {module.name for module in pkgutil.iter_modules(ranges.__path__)}
    models = sorted(modules & {"general", "radar", "sig1024"})
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.ranges", description=ranges.__doc__.split("\n")[0]
    )
    parser.add_argument("model", nargs="?", choices=models, help="by default, each in turn")
    parser.add_argument("--count", type=int, default=240, help="signals in each row")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the rows whose names hold this text")
    parser.add_argument("--folder", help="a retrained model, to run in place of the bundled one")
    options = parser.parse_args()
    if options.count < 1 or options.seed < 0:
        parser.error("--count must be 1 or more, and --seed 0 or more")
    if options.folder and not options.model:
        parser.error("--folder needs the name of the model whose cases it should meet")

    for model in [options.model] if options.model else models:
        module = importlib.import_module(f"{ranges.__name__}.{model}")
        answer = partial(getattr(module, "answers", sweep.answers), rm.load(options.folder or model))
        cases = {name: case for name, case in module.CASES.items() if options.only in name}
        print(f"`{model}`, on {options.count} signals a row\n")
        print_table(
            sweep.HEADER, (sweep.row(*case, answer, options.count, options.seed) for case in cases.items())
        )


if __name__ == "__main__":
    main()
