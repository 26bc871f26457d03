"""`radmod evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Context, Option

from radmod_jax.cli import compile_cache, options
from radmod_jax.cli.fit import Labels
from radmod_jax.cli.own_parts import load_with, parts_in
from radmod_jax.cli.printing import complain, describe_accuracy, print_table
from radmod_jax.cli.synthetic import named_set, parse_snr
from radmod_jax.errors import require

_MOST_LISTED = 200  # --json has every answer


def evaluate(
    context: Context,
    data: Annotated[str, Argument(help="Labelled data, or a set that generate writes, such as radar.")],
    model: options.Model = "general",
    config: options.Config = None,
    snr_db: options.SnrDb = None,
    per_class: Annotated[
        int | None,
        Option(
            min=1, help="Signals for each class and SNR of a set (100), or the most for each class of data."
        ),
    ] = None,
    seed: options.Seed = 0,
    split: Annotated[
        str | None,
        Option(
            help="train, validation, test or all. By default the data's test split, less what the model saw."
        ),
    ] = None,
    window: options.Window = None,
    format: options.Format = None,
    variable: options.Variable = None,
    labels: Labels = None,
    channel: options.Channel = None,
    detection: Annotated[bool, Option("--detection", help="Score the boxes that a scan finds.")] = False,
    report: options.Report = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep the metrics and predictions there, for compare and figures."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model's accuracy on labelled data, or on a signal set's test split."""
    from radmod_jax.atomic import write_json
    from radmod_jax.cli import scenes
    from radmod_jax.data import Source, open_labelled
    from radmod_jax.data.seen import to_score
    from radmod_jax.data.synthetic import SPLITS, Split
    from radmod_jax.experiments import results
    from radmod_jax.experiments.datasets import seen_by
    from radmod_jax.inference.decision import UNKNOWN
    from radmod_jax.inference.scoring import score
    from radmod_jax.parts import check_choice
    from radmod_jax.report.report import check_page, write_report
    from radmod_jax.waveforms import SETS

    if report:
        check_page(report)
    if out:
        require(out.is_dir() or not out.exists(), f"{out}: is a file; name a folder")
        require(not (out / "config.json").exists(), f"{out}: holds a run's own results; name another folder")
    compile_cache.enable()
    parts = parts_in(config)
    classifier = load_with(model, parts)
    if detection or scenes.holds_scenes(data):
        scenes.refuse_options(
            "scoring detection",
            window=window,
            format=format,
            variable=variable,
            labels=labels,
            report=report,
            out=out,
        )
        scenes.evaluate_detection(
            data, classifier, snr_db, per_class, split, seed, channel, context.args, as_json
        )
        return
    source: Source
    own_sets = {name: part for name, part in parts.items() if hasattr(part, "synthesise")}
    if data in {**SETS, **own_sets}:
        if Path(data).exists():
            complain(f"using the signal set {data}; for the folder of that name, write ./{data}")
        require(
            (window, format, variable, labels, channel) == (None,) * 5,
            f"{data} is a signal set, so it takes no --window, --format, --variable, --labels or --channel",
        )
        check_choice(split or "test", SPLITS, "split")
        source = named_set(
            data, snr_db, per_class or 100, cast(Split, split or "test"), seed, context.args, parts
        )
    else:
        require(not context.args, f"unknown arguments: {' '.join(context.args)}")
        kept = parse_snr(snr_db)["snr_db"] if snr_db else None
        stored = open_labelled(
            data, snr_db=kept, format=format, variable=variable, labels=labels, channel=channel
        )
        stored = to_score(stored, seen_by(classifier, data), split)
        source = stored.sample(per_class, seed) if per_class else stored
    scores = score(classifier, source, window=window)
    metrics: dict[str, Any] = scores.metrics() | {"answers": scores.listed()}
    if foreign := metrics["by_class"].keys() - {*classifier.classes, UNKNOWN}:
        complain(
            f"the model has no class {', '.join(sorted(foreign))}, so only {UNKNOWN!r} counts as right "
            f"there. Its classes are {', '.join(classifier.classes)}"
        )
    if out:
        metrics |= results.cost_here(classifier)
        results.keep(out, scores, {})
        write_json(out / "metrics.json", metrics)
    if report:
        require(scores.evidence.examples, "every signal is too short or too quiet to draw; drop --report")
        write_report(report, f"{Path(model).name} on {Path(data).name}", metrics, scores.evidence)
    if as_json:
        print(json.dumps(metrics))
        return
    if 0 < len(metrics["answers"]) <= _MOST_LISTED:
        _print_answers(metrics["answers"])
    for heading, cells in (("SNR (dB)", metrics["by_snr"]), ("class", metrics["by_class"])):
        if len(cells) > 1:
            rows = [(name, cell["count"], describe_accuracy(cell)) for name, cell in cells.items()]
            print_table((heading, "signals", "accuracy"), rows)
            print()
    print(f"Accuracy {describe_accuracy(metrics)} on {metrics['count']} signals")
    print(f"Macro F1 {metrics['macro_f1']:.2%}")
    print(f"Expected calibration error {metrics['calibration_error']:.3f}")
    print(f"Wrong with confidence above 90%: {metrics['confidently_wrong']}")
    if metrics["refused"]:
        scored = "; on a paper's set, the likeliest class is scored" * metrics["by_likeliest_class"]
        print(f"Unlike the model's examples, so {UNKNOWN}: {metrics['refused']}{scored}")


def _print_answers(answers: list[dict[str, Any]]) -> None:
    rows = [
        (
            Path(answer["file"]).name,
            *(answer[column] for column in ("start", "stop", "truth", "label")),
            f"{answer['confidence']:.0%}",
            "" if answer["correct"] else "wrong",
        )
        for answer in answers
    ]
    print_table(("file", "start", "stop", "label", "answer", "confidence", ""), rows)
    print()
