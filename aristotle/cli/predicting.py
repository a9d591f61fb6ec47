"""`predict`, `compare` and `describe`."""

from argparse import Namespace

from aristotle.cli.output import print_json, print_paragraph, print_table
from aristotle.cli.targets import request_from
from aristotle.errors import InputError
from aristotle.kernel.describe import describe
from aristotle.kernel.description import Described, read_description, shape_text
from aristotle.model.scores import verdict
from aristotle.prediction.answer import Prediction
from aristotle.prediction.platforms import known_platforms
from aristotle.prediction.predictor import answer, unknown_answer
from aristotle.prediction.request import answer_request


def run_predict(options: Namespace) -> None:
    prediction = answer_request(request_from(options))
    if options.format == "json":
        print_json(prediction.to_dict())
        return
    _print_verdict(prediction)
    print_paragraph(prediction.reason)
    if prediction.maps:
        print("\nEach array alone:")
        rows = [
            (array.name, array.map or "", array.verdict, _times(array.speedup), array.reason)
            for array in prediction.maps
        ]
        print_table(rows, indent="  ")
    _print_scope(prediction)


def run_compare(options: Namespace) -> None:
    described = _described(options)
    predictions = []
    for known in known_platforms():
        try:
            predictions.append(answer(described, known))
        except InputError as error:
            predictions.append(unknown_answer(described, known, f"the {error.field} {error.problem}"))
    if options.format == "json":
        print_json([prediction.to_dict() for prediction in predictions])
        return
    rows = [
        (p.platform, p.verdict, _times(p.speedup), _interval(p), ",".join(p.stage), p.basis if p.stage else p.reason)
        for p in predictions
    ]
    print_table([("platform", "verdict", "speed-up", "90% interval", "stage", "basis"), *rows])
    _print_scope(predictions[0])


def run_describe(options: Namespace) -> None:
    print_json(describe(_described(options).kernel))


def _described(options: Namespace) -> Described:
    request = request_from(options)
    request.pop("platform", None)
    return read_description(request)


def _print_verdict(p: Prediction) -> None:
    if p.speedup is None or p.interval is None or p.naive_us is None or p.staged_us is None:
        print(f"unknown on {p.platform}")
        return
    print(f"{p.verdict}: {_times(p.speedup)} on {p.platform} ({p.basis}; 90% interval {_interval(p)})")
    advice = "Stage" if p.verdict == "gain" else "Leave it as it is. The best plan would stage"
    times = f"{_duration(p.naive_us)} -> {_duration(p.staged_us)}"
    print_paragraph(f"{advice} {', '.join(p.stage)} in {p.local_bytes:,} bytes of local memory: {times}.")
    if others := sorted({verdict(end) for end in p.interval} - {p.verdict}):
        print(f"The verdict is not certain: the interval also allows {' and '.join(others)}.")


def _print_scope(prediction: Prediction) -> None:
    assumed = f" Assumed: {'; '.join(prediction.assumed)}." if prediction.assumed else ""
    print()
    print_paragraph(f"For grid {shape_text(prediction.grid)} and group {shape_text(prediction.group)}.{assumed}")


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
