"""`predict`, `compare` and `describe`."""

from argparse import Namespace
from collections.abc import Sequence

from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.launching import launch_sentences
from aristotle.advisor.prediction.platforms import PlatformModel, choose_platform, known_platforms
from aristotle.advisor.prediction.subjects import Subject, with_assumption
from aristotle.advisor.prediction.sweeps import Point, sweep_points
from aristotle.app.cli.output import print_json, print_paragraph, print_table
from aristotle.app.cli.targets import targets_from
from aristotle.costmodel.model.scores import verdict
from aristotle.errors import InputError
from aristotle.ir.describe import describe
from aristotle.ir.description import shape_text


def run_predict(options: Namespace) -> None:
    subjects, platform = targets_from(options, is_single=options.format == "json" or bool(options.sweep))
    platform_model, why = choose_platform(platform)
    if options.sweep:
        _sweep(subjects[0], [platform_model], options)
        return
    for number, subject in enumerate(subjects):
        prediction = with_assumption(subject.predict(platform_model), why)
        if options.format == "json":
            print_json(prediction.to_dict())
            return
        print("\n" * bool(number) + f"{prediction.kernel}: " * (len(subjects) > 1), end="")
        _print_verdict(prediction)
        print_paragraph(prediction.reason)
        if launching := launch_sentences(prediction):
            print_paragraph(launching)
        if prediction.maps:
            print("\nEach array alone:")
            rows = [
                (
                    array.name,
                    array.map or f"line {array.line}" * bool(array.line),
                    array.verdict,
                    _times(array.speedup),
                    array.reason,
                )
                for array in prediction.maps
            ]
            print_table(rows, indent="  ")
        _print_scope(prediction)


def run_compare(options: Namespace) -> None:
    subjects, _ = targets_from(options, is_single=options.format == "json" or bool(options.sweep))
    if options.sweep:
        _sweep(subjects[0], known_platforms(), options)
        return
    for number, subject in enumerate(subjects):
        predictions = [_predicted(subject, known) for known in known_platforms()]
        if options.format == "json":
            print_json([prediction.to_dict() for prediction in predictions])
            return
        print("\n" * bool(number) + f"{predictions[0].kernel}:\n" * (len(subjects) > 1), end="")
        rows = [
            (
                p.platform,
                p.verdict,
                _times(p.speedup),
                _interval(p),
                ",".join(p.stage),
                p.basis if p.stage else p.reason,
            )
            for p in predictions
        ]
        print_table([("platform", "verdict", "speed-up", "90% interval", "stage", "basis"), *rows])
        _print_scope(predictions[0], [f"On {p.platform}: {flip}" for p in predictions for flip in p.flips])


def run_describe(options: Namespace) -> None:
    print_json(describe(targets_from(options, is_single=True).subjects[0].kernel))


def _predicted(subject: Subject, platform_model: PlatformModel, with_flips: bool = True) -> Prediction:
    """A platform that cannot run the launch does not stop the others."""
    try:
        return subject.predict(platform_model, with_flips)
    except InputError as error:
        return subject.refused(platform_model, f"the {error.field} {error.problem}")


def _sweep(subject: Subject, platforms: Sequence[PlatformModel], options: Namespace) -> None:
    points = [(point, subject.at(point)) for point in sweep_points(options.sweep, subject.dimensions)]
    runs = [[(point, _predicted(own, known, with_flips=False)) for point, own in points] for known in platforms]
    if options.format == "json":
        print_json([{**prediction.to_dict(), "sweep": point} for run in runs for point, prediction in run])
        return
    for number, run in enumerate(runs):
        print("\n" * bool(number) + f"On {run[0][1].platform}:")
        _print_sweep(run)
    shared = [text for text in runs[0][0][1].assumed if all(text in p.assumed for _, p in runs[0])]
    print()
    print_paragraph(f"Assumed throughout: {'; '.join(shared) or 'nothing'}. --format json has each row's own.")


def _print_sweep(run: list[tuple[Point, Prediction]]) -> None:
    rows = []
    for number, (point, p) in enumerate(run):
        times = [_duration(time) if time else "" for time in (p.naive_us, p.staged_us)]
        flipped = "<- flips" * (number > 0 and p.verdict != run[number - 1][1].verdict)
        rows.append(
            (_point(point), shape_text(p.grid), p.verdict, _times(p.speedup), *times, ",".join(p.stage), flipped)
        )
    print_table([("", "grid", "verdict", "speed-up", "naive", "staged", "stage", ""), *rows], indent="  ")
    timed = [(p.naive_us, p.staged_us, _point(point)) for point, p in run if p.naive_us and p.staged_us]
    if timed and run[0][0].keys() == {"group"}:
        naive, staged = (min(timed, key=lambda row: row[variant]) for variant in (0, 1))
        print_paragraph(
            f"The fastest naive kernel has {naive[2]}, and the fastest staged one {staged[2]}:"
            f" {_times(naive[0] / staged[1])} between them."
        )


def _point(point: Point) -> str:
    return " ".join(f"{name}={shape_text(v) if isinstance(v, tuple) else v}" for name, v in point.items())


def _print_verdict(p: Prediction) -> None:
    if p.speedup is None or p.interval is None or p.naive_us is None or p.staged_us is None:
        print(f"unknown on {p.platform}")
        return
    where, span = (f"{p.platform} for uniform data", " over all data") if p.by_data else (p.platform, "")
    print(f"{p.verdict}: {_times(p.speedup)} on {where} ({p.basis}; 90% interval {_interval(p)}{span})")
    advice = p.method.capitalize() if p.verdict == "gain" else f"Leave it as it is. The best plan would {p.method}"
    if p.by_data and len({own.verdict == "gain" for own in p.by_data}) > 1:
        advice = "Whether it pays depends on the data. The plan would gather"
    times = f"{_duration(p.naive_us)} -> {_duration(p.staged_us)}"
    print_paragraph(f"{advice} {', '.join(p.stage)} in {p.local_bytes:,} bytes of local memory: {times}.")
    if others := sorted({verdict(end) for end in (p.by_data[0].interval if p.by_data else p.interval)} - {p.verdict}):
        whose = "the interval for uniform data" if p.by_data else "the interval"
        print(f"The verdict is not certain: {whose} also allows {' and '.join(others)}.")


def _print_scope(prediction: Prediction, flips: Sequence[str] | None = None) -> None:
    assumed = f" Assumed: {'; '.join(prediction.assumed)}." if prediction.assumed else ""
    if prediction.grid and prediction.group:
        print()
        print_paragraph(f"For grid {shape_text(prediction.grid)} and group {shape_text(prediction.group)}.{assumed}")
    for flip in prediction.flips if flips is None else flips:
        print_paragraph(flip)


def _times(speedup: float | None) -> str:
    return "" if speedup is None else f"{speedup:.2f}x"


def _interval(prediction: Prediction) -> str:
    return "{:.2f} to {:.2f}".format(*prediction.interval) if prediction.interval else ""


def _duration(microseconds: float) -> str:
    value, unit = next(
        ((microseconds / size, unit) for size, unit in ((1e6, "s"), (1e3, "ms")) if microseconds >= size),
        (microseconds, "us"),
    )
    return f"{value:.3g} {unit}" if value < 999 else f"{value:,.0f} {unit}"
