"""Short ways from a kernel's text to its analysis and its job."""

from aristotle.device.verify.preparing import make_job
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels


def analysis_of(text, grid=(64,), group=(16,), language="opencl", **args):
    return chosen_kernels(sent_source(text, Settings(Launch(grid, group, args), language)))[0]


def opencl(parameters, body):
    return f"__kernel void k({parameters}) {{\nint x = get_global_id(0), y = get_global_id(1);\n{body}\n}}"


def buffers_of(text, inputs=None, **launch):
    return {buffer.name: buffer for buffer in make_job(analysis_of(text, **launch), inputs).buffers}
