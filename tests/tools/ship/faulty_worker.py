"""A pool's worker whose rewriter gets a number wrong after the proof, so that only running the kernel shows it."""

from aristotle.codegen.text import Edit
from aristotle.tools.ship import worker


def work_with_a_faulty_rewriter(device_number, pipe):
    def faulty(*arguments, rewrite=worker.rewrite):
        result = rewrite(*arguments)
        return result._replace(edits=[Edit(0, len(result.original.encode()), result.text.replace("1234", "4321"))])

    worker.rewrite = faulty
    worker.work(device_number, pipe)
