"""Settings for the processes that fsopt owns: the command and its workers."""

import atexit
import gc


def collect_garbage_seldom() -> None:
    """Collecting among libraries' objects, as they load and at exit, costs a short run a tenth."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
