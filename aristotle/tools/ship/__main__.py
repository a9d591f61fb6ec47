"""Makes a shipped platform, in a checkout with an editable install.

A new platform takes `database`, `applications`, `model`, `variants`, and then `model` again.
"""

import sys
from argparse import ArgumentParser
from pathlib import Path

from aristotle.advisor.prediction.probe_figures import ProbeFigures
from aristotle.costmodel.current import retrain
from aristotle.costmodel.gathering.current import gathering_path, trained_gathering
from aristotle.costmodel.gathering.features import gathering_inputs
from aristotle.costmodel.gathering.stored import are_enough
from aristotle.costmodel.model.features import staging_inputs
from aristotle.costmodel.model.storage import save_model
from aristotle.errors import AristotleError
from aristotle.store.places import shipped_places
from aristotle.tools.ship.applications import add_applications, add_sources
from aristotle.tools.ship.databases import ship_database, ship_probes, ship_shrunk
from aristotle.tools.ship.variants import add_variants


def ship_model(name: str) -> str:
    places = {place.platform.name: place for place in shipped_places()}
    if not (place := places.get(name)):
        raise AristotleError(f"mapdb/ has no measured platform {name}; choose from {', '.join(places)}")
    trained = retrain(place)
    save_model(trained.stored, staging_inputs(place.platform), place.model)
    if are_enough(pairs := ProbeFigures(place, None).gathering_pairs):
        save_model(trained_gathering(pairs, place.platform), gathering_inputs(place.platform), gathering_path(place))
    return f"Wrote {place.model}. On held-out families, {trained.held_out.verdicts_right:.1%} of verdicts are right."


def main(arguments: list[str]) -> None:
    parser = ArgumentParser("python -m aristotle.tools.ship", description=__doc__)
    steps = parser.add_subparsers(required=True)
    for name, run, summary in (
        ("database", ship_database, "copy a collected platform into a shipped database, and name it after that file"),
        ("probes", ship_probes, "copy probe results into a shipped database, which is made if it does not exist"),
    ):
        step = steps.add_parser(name, help=summary)
        step.add_argument("source", type=Path, help="FOLDER/measurements.sqlite, with one platform")
        step.add_argument("target", type=Path, help="mapdb/NAME.sqlite")
        step.set_defaults(run=run)
    for name, add, summary in (
        ("applications", add_applications, "measure kernels as `rewrite` writes them, and add those pairs"),
        ("sources", add_sources, "the same for more of the source kernels that `collect` generates"),
        ("variants", add_variants, "measure generated kernels as `tune` writes them, and add those times"),
    ):
        step = steps.add_parser(name, help=summary)
        step.add_argument("database", type=Path, help="mapdb/NAME.sqlite, collected on this device and driver")
        step.add_argument("--seconds", type=float, required=True, help="start no kernel after this long")
        step.add_argument("--seed", type=int, default=0)
        step.add_argument("--device", help="a number, or part of a name")
        step.set_defaults(run=add)
    step = steps.add_parser("shrink", help="pack shipped databases, as every step that writes one does at its end")
    step.add_argument("databases", type=Path, nargs="+", help="mapdb/NAME.sqlite")
    step.set_defaults(run=ship_shrunk)
    step = steps.add_parser("model", help="train models/NAME.npz on mapdb/NAME.sqlite")
    step.add_argument("name")
    step.set_defaults(run=ship_model)
    options = vars(parser.parse_args(arguments))
    try:
        print(options.pop("run")(**options))
    except (AristotleError, OSError) as error:
        sys.exit(f"ship: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
