"""`generate`."""

from argparse import Namespace

from aristotle.advisor.prediction.platforms import PlatformModel, choose_platform
from aristotle.advisor.prediction.predictor import planner_for, predict_variants
from aristotle.app.cli.output import print_json
from aristotle.app.cli.targets import targets_from
from aristotle.codegen.generate.buffers import buffers
from aristotle.codegen.generate.opencl import kernel_source, preamble
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.ir.description import shape_text
from aristotle.ir.kernel import Kernel
from aristotle.transform.plan.plan import NAIVE, Plan


def run_generate(options: Namespace) -> None:
    (subject,), platform = targets_from(options, is_single=True)
    platform_model, kernel = choose_platform(platform)[0], subject.kernel
    plan = _plan(kernel, platform_model, options.stage)
    head, naive, staged = (
        preamble([kernel]),
        kernel_source(kernel, NAIVE, "naive"),
        kernel_source(kernel, plan, "staged"),
    )
    arguments = [
        {"name": buffer.array.name, "type": buffer.array.element.name, "elements": buffer.elements}
        for buffer in buffers(kernel)
    ]
    sizes = {arg: kernel.sizes[arg] for arg in sorted(kernel.runtime_args)}
    if options.format == "json":
        launch = {"grid": kernel.launch_grid, "group": kernel.group, "buffers": arguments, "runtime_args": sizes}
        planned = {"platform": platform_model.name, "stage": plan.stage, "local_bytes": plan.local_bytes}
        print_json({**planned, **launch, "naive": head + naive, "staged": head + staged})
        return
    listed = [
        *("{type} {name}[{elements}]".format(**buffer) for buffer in arguments),
        *map("{0[0]} = {0[1]}".format, sizes.items()),
    ]
    print(
        f"// Grid {shape_text(kernel.launch_grid)}, group {shape_text(kernel.group)}. Arguments: {', '.join(listed)}."
    )
    print(f"// Staged: {', '.join(plan.stage)}, with the recipe of {platform_model.name} ({plan.recipe}).\n")
    print(head + naive + "\n" + staged, end="")


def _plan(kernel: Kernel, platform_model: PlatformModel, stage: str | None) -> Plan:
    if stage is None:
        variants = predict_variants(kernel, platform_model)
        if variants.best is None:
            raise AristotleError(f"no staged kernel: {variants.refusal}")
        return variants.best.plan
    names = [array.name for array in kernel.arrays]
    wanted = [name.strip() for name in stage.split(",")]
    for name in wanted:
        if name not in names:
            raise InputError("--stage", f"there is no array {quoted(name)}; {suggestion(name, names)}")
    return planner_for(kernel, platform_model.platform).plan(wanted)
