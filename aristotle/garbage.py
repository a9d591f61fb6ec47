"""Makes garbage collection rarer, in processes that Aristotle starts."""

import atexit
import gc


def collect_rarely() -> None:
    """Trees and expressions are many small objects with few cycles. At Python's own pace, looking for
    those takes a tenth of `lint`'s time, in pauses that an editor shows.
    """
    gc.set_threshold(20_000)
    # Or else the exit walks every object of NumPy, to free memory that the system is about to take back.
    atexit.register(gc.freeze)
