"""One run at a time holds a device."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from perfsuite.model.device import DeviceInfo


def lock_device(device: DeviceInfo, on_wait: Callable[[str], None]) -> BaseFileLock:
    """Blocks until the device is ours. The system frees the lock if this process is killed."""
    # Not under TMPDIR, which CI systems set anew for each job.
    folder = Path(os.environ.get("PERFSUITE_LOCKS") or "/tmp/perfsuite-locks")
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)  # every user of the machine shares its GPUs
    lock = FileLock(folder / f"{device.uuid}.lock", mode=0o666, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        on_wait(f"Waiting for another run to finish with {device.name}")
        lock.acquire()
    return lock
