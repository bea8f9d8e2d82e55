"""Loading what a report needs on a spare core, while the command reads and fits."""

import sys
import threading
from contextlib import suppress
from importlib import import_module

from groundswell.cores import cores

# The fit takes the interpreter back after every array operation, and should not wait 5 ms for it.
_SWITCH_SECONDS = 2e-4
_loading: list[threading.Thread] = []


def start() -> None:
    """Begin to load. Until `wait` returns, nothing else may import matplotlib."""
    if cores() < 2:
        return
    # Two threads must not import one package at once, nor load a library while the other seeks
    # BLAS among those loaded. So what both need comes first.
    import_module("pandas")
    with import_module("groundswell.engine.inference").one_thread():
        _loading.append(threading.Thread(target=_load))
    _loading[-1].start()


def wait() -> None:
    """Return once any loading is over."""
    while _loading:
        _loading.pop().join()


def _load() -> None:
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Whatever fails here will fail again, and be reported, when it is needed.
    with suppress(Exception):
        import_module("groundswell.present.report.page").warm_up()
        import_module("h5netcdf")
    sys.setswitchinterval(usual)
