"""Options of the commands that predict."""

from aristotle.app.cli.options.shared import USUAL_PLATFORM, AddCommand, add_platform, add_sweep, add_target


def add_commands(command: AddCommand) -> None:
    predict = command("predict", "predicting", "Say whether staging pays, by how much and why")
    add_target(predict)
    add_platform(predict, USUAL_PLATFORM)
    add_sweep(predict)
    compare = command("compare", "predicting", "Predict for every known platform")
    add_target(compare)
    add_sweep(compare)
    add_target(command("describe", "predicting", "Print the kernel's full description as JSON"))
    generate = command("generate", "generating", "Print the naive and the staged microbenchmark")
    add_target(generate)
    add_platform(generate, USUAL_PLATFORM)
    generate.add_argument("--stage", metavar="A,B", help="the arrays to stage (default: the best subset)")
