"""Experiments that need a device open in their own process: `probes.py NAME DEVICE REPOSITORY`."""

import json
import statistics
import sys
import time
from dataclasses import asdict, replace
from itertools import cycle
from pathlib import Path

import numpy as np

from perfsuite.catalog.catalog import read_catalog
from perfsuite.device.discovery import open_device
from perfsuite.errors import NoAnswerError
from perfsuite.git.repository import Repository
from perfsuite.git.trees import open_tree
from perfsuite.measure import device_matmul, roofline
from perfsuite.measure.arguments import pointer_bytes
from perfsuite.measure.bench import Bench
from perfsuite.measure.judge import judge
from perfsuite.measure.prepare import prepare
from perfsuite.measure.stopwatch import BareLaunches
from perfsuite.model.archs import ARCHS
from perfsuite.model.case import Launch
from perfsuite.model.options import CacheState, DeviceChoice, MeasureOptions
from tests.toolchain.harness import built, self_check_spec

QUICK = MeasureOptions(cache=CacheState.WARM, budget_s=0.01)


def median_us_with_a_20_ms_host_delay(bench):
    dawdling = BareLaunches([lambda: time.sleep(0.02)])
    return statistics.median(bench.stopwatch.readings_us([dawdling] * 5, CacheState.WARM, 30))


def empty_kernel_us_on_uneven_events(bench):
    stopwatch = bench.stopwatch
    bench.device.info = replace(bench.device.info, arch="sm_90")
    readings = cycle([2.9, 3.3, 3.7])
    bench.device.elapsed_us = lambda *_: next(readings)
    bench.device.fill = lambda *_: None
    return stopwatch.time_us([BareLaunches([])] * 24, CacheState.WARM, 30)


def flushes_in_caches(bench):
    stopwatch, cache_bytes = bench.stopwatch, bench.device.info.last_level_cache_bytes
    flushes = {cache: [] for cache in CacheState}
    for cache, sizes in flushes.items():
        bench.device.fill = lambda _, __, size, sizes=sizes: sizes.append(size / cache_bytes)
        stopwatch.readings_us([BareLaunches([])] * 3, cache, 30)
    return flushes


def device_reference(bench):
    a, b = (np.random.default_rng(0).standard_normal((n, 37), np.float32) for n in (70, 130))
    matmul = device_matmul.DeviceMatmul(bench.device)
    error = np.abs(matmul.on_device(a, b) - a.astype(float) @ b.astype(float).T).max()
    bench.device.download = lambda _, product: product.fill(1)
    try:
        matmul.on_device(a, b)
    except NoAnswerError as objection:
        return {"error": error, "audit": str(objection)}
    return {"error": error, "audit": ""}


def header_self_check(bench):
    device, report = bench.device, np.zeros(4, np.int32)
    binary = built(self_check_spec(), device.info.arch)
    address = device.allocate(report.nbytes)
    device.upload(address, report)
    launch = Launch("self_check", (3, 2, 1), (32, 4, 1), (), dynamic_lds_bytes=512)
    symbol = binary.entries["self_check"].symbol
    device.bind(device.load(binary.image), symbol, launch, pointer_bytes(address))()
    device.download(address, report)
    return report.tolist()


def judged_on_a_slow_card(bench):
    roofline.ARCHS = {"cpu": replace(ARCHS["gfx942"], flops_per_cu_clock={"f32": 1e-9})}
    return asdict(_judge_the_only_case(bench))


def samples_of_a_faulty_timer(bench):
    readings = cycle([5.0, -1.0])
    bench.device.elapsed_us = lambda *_: next(readings)
    return _judge_the_only_case(bench).timing.samples_us


def _judge_the_only_case(bench):
    tree = open_tree(Repository(Path(sys.argv[3])), None)
    (ready,) = prepare(read_catalog(tree, bench.device.info.target).cases, QUICK)
    return judge(bench, ready.plan, ready.binary, QUICK, timed=True)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Bench(open_device(DeviceChoice(sys.argv[2]))))))
