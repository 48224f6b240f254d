"""The demo from start to end."""

from pathlib import Path

from perfsuite.demo.asv_run import run_asv
from perfsuite.demo.repository import check_is_free, create_repository
from perfsuite.demo.summary import print_measurements
from perfsuite.errors import NoAnswerError
from perfsuite.measure.lab import Lab
from perfsuite.model.options import DeviceChoice
from perfsuite.report.output import note, say
from perfsuite.report.progress import ShownProgress
from perfsuite.store.store import DEFAULT_FOLDER, Store


def run_demo(folder: Path, choice: DeviceChoice) -> Store:
    check_is_free(folder)
    with Lab(choice, notify=note) as lab:
        device = lab.device
    commits = create_repository(folder, device.arch)
    note(f"Made {len(commits)} commits of a matmul in {folder}")
    note(f"Measuring each with asv, on {device.name} ({device.arch})")
    store = Store(folder / DEFAULT_FOLDER)
    run_asv(folder, len(commits), choice, store, ShownProgress())
    records = store.records()
    if all(record.latency_us is None for record in records):
        raise NoAnswerError(f"The demo timed nothing. Run `perfsuite run` in {folder} to see why.")
    say()
    print_measurements(commits, records)
    return store
