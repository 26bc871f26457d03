"""How a bundled model answers up to and past each end of each of its ranges.

    python -m benchmarks.ranges [MODEL] [--count 240] [--seed 0] [--only TEXT] [--folder FOLDER]

Each model has a module here, named after it. Its `CASES` map the name of a row to a `sweep.Case`, whose
signals owe nothing to the generators that the model trained on. It may also replace `sweep.answers`.
"""
