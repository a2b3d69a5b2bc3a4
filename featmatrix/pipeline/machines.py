"""Where a step's tasks run: on this machine's cores, or on a Dask scheduler's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from featmatrix.errors import InputError, import_extra
from featmatrix.pipeline.settings import Machines
from featmatrix.workers import Workers, cores

if TYPE_CHECKING:
    pass


@contextmanager
def workers_for(settings: Machines) -> Iterator[Workers]:
    if not (address := settings.get("scheduler")):
        yield Workers(settings.get("jobs") or cores())
        return
    try:
        client = import_extra("distributed", "cluster").Client(address, set_as_default=False)
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        client.wait_for_workers(1)
        yield Workers(
            settings.get("jobs") or sum(client.nthreads().values()), client.get_executor(pure=False)
        )
