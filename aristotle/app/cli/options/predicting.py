"""Options of the commands that predict."""

from aristotle.app.cli.options.shared import USUAL_PLATFORM, AddCommand, add_platform, add_stage, add_sweep, add_target


def add_commands(command: AddCommand) -> None:
    predict = command("predict", "predicting", "Predict whether staging speeds up a kernel, by how much and why")
    add_target(predict)
    add_platform(predict, USUAL_PLATFORM)
    add_sweep(predict)
    compare = command("compare", "predicting", "Predict for every platform, side by side")
    add_target(compare)
    add_sweep(compare)
    add_target(command("describe", "predicting", "Print a kernel's launch and memory accesses as JSON"))
    generate = command("generate", "generating", "Print a kernel's microbenchmark, without and with staging")
    add_target(generate)
    add_platform(generate, USUAL_PLATFORM)
    add_stage(generate)
