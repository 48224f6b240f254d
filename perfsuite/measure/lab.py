"""This machine's devices: which one a command gets, and for how long it holds it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Self

from perfsuite.device.discovery import gpus_with_a_driver
from perfsuite.device.lock import lock_device
from perfsuite.errors import InputError, NoAnswerError, suggest
from perfsuite.measure.site import Site
from perfsuite.measure.worker import Worker
from perfsuite.model.archs import ARCHS, CPU, platform_of
from perfsuite.model.device import DeviceInfo
from perfsuite.model.options import DeviceChoice


class Lab:
    """Nothing starts until it is needed. On exit, workers end and locks are freed."""

    def __init__(
        self,
        choice: DeviceChoice = DeviceChoice.AUTO,
        *,
        runner: str | None = None,
        compiler: str | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._choice = choice
        self._runner = runner
        self._compiler = compiler
        self._notify = notify
        self._workers: dict[DeviceChoice, Worker] = {}
        self._sites: dict[str, Site] = {}
        self._locks = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._locks:
            for worker in self._workers.values():
                worker.close()

    @property
    def device(self) -> DeviceInfo:
        return self._main_worker.device

    @property
    def runner(self) -> str:
        return self._runner or self.device.default_runner

    def sites(self, archs: Sequence[str]) -> list[Site]:
        """One for each arch, or the device's own if none is named."""
        return [self.site(arch) for arch in dict.fromkeys(archs)] or [self.site()]

    def site(self, arch: str | None = None) -> Site:
        """Waits until no other run holds the device. Emulation times nothing, so it never waits."""
        arch = arch or self.device.arch
        if arch not in self._sites:
            worker = self._worker_for(arch)
            runner = self._runner or worker.device.default_runner
            self._sites[arch] = site = Site(arch, worker, runner, self._compiler)
            self._notify(f"Using {site}")
            if site.is_native:
                self._locks.callback(lock_device(worker.device, self._notify).release)
        return self._sites[arch]

    def _worker_for(self, arch: str) -> Worker:
        if platform_of(arch) is None:
            raise InputError(
                f"--arch: unknown architecture {arch!r}. {suggest(arch, [CPU, *ARCHS])}"
            )
        if arch == self.device.arch:
            return self._main_worker
        if self._choice in (DeviceChoice.HIP, DeviceChoice.CUDA):
            raise NoAnswerError(
                f"--arch {arch} was asked for, but the device is {self.device.name} "
                f"({self.device.arch}), and --device {self._choice} never emulates."
            )
        return self._worker(DeviceChoice.CPU)

    @cached_property
    def _main_worker(self) -> Worker:
        if self._choice is not DeviceChoice.AUTO:
            return self._worker(self._choice)
        for kind in gpus_with_a_driver():
            try:
                return self._worker(kind)
            except NoAnswerError as error:
                self._notify(str(error))
        return self._worker(DeviceChoice.CPU)

    def _worker(self, kind: DeviceChoice) -> Worker:
        if kind not in self._workers:
            self._workers[kind] = Worker(kind)
        return self._workers[kind]
