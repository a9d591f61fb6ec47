from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.costmodel.gathering.analysis import AtomicsAnalysis
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels

ARGUMENTS = "__global const uchar *bytes, __global const int *keys, __global const float *reals, __global uint *h"


def kernel(body, before="", more=""):
    return f"{before}\n__kernel void k({ARGUMENTS}, int n{more})\n{{\n    int i = get_global_id(0);\n    {body}\n}}\n"


def analysis(text, language=None, **launch):
    return chosen_kernels(sent_source(text, Settings(launch=Launch(**launch), language=language)))[0]


def survey(body, **launch):
    return AtomicsAnalysis(analysis(kernel(body, more=", int m"), **{"grid": (2**20,), "group": (256,), **launch}))


def rewritten(text, stage=None, language=None, **launch):
    return rewrite(analysis(text, language, **launch), choose_platform("h100")[0], stage).text
