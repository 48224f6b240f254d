"""A problem laid out in device memory, and the kernels that are run and judged on it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from perfsuite.device.protocol import Device, DeviceError
from perfsuite.errors import InputError, suggest
from perfsuite.measure.arguments import mismatch, pack, pointer_bytes
from perfsuite.measure.buffers import GuardedBuffer, InputBuffer, OutputBuffer
from perfsuite.measure.watchdog import time_limit
from perfsuite.model.build import Binary
from perfsuite.model.case import KernelPlan
from perfsuite.model.record import Status
from perfsuite.ops.answer_key import AnswerKey
from perfsuite.ops.operation import Array, numpy_dtype

_Buffer = TypeVar("_Buffer", bound=GuardedBuffer)


class Rejected(Exception):
    """The kernel is at fault, and the device is still sound."""

    def __init__(self, status: Status, reason: str, error_ratio: float | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.error_ratio = error_ratio


@dataclass
class Program:
    """A binary's launches, bound to a trial's buffers."""

    launches: list[Callable[[], None]]
    poisoned: list[OutputBuffer]
    error_ratio: float = 0.0  # the worst that it has shown
    passed_outputs: Mapping[str, Array] | None = None  # the bytes that it last gave

    def reset(self) -> None:
        """So that no launch can pass on what an earlier one left behind."""
        for buffer in self.poisoned:
            buffer.poison()

    def launch(self) -> None:
        for queue in self.launches:
            queue()


class Trial:
    """Several programs can share one, which is how two binaries are timed on the same buffers."""

    def __init__(self, device: Device, key: AnswerKey, launch_timeout_s: float) -> None:
        self._device = device
        self.key = key
        self._launch_timeout_s = launch_timeout_s
        self._cleanup = ExitStack()
        self._guarded: list[GuardedBuffer] = []
        self._outputs = {
            name: self._own(OutputBuffer(device, name, output.dtype, output.values.size))
            for name, output in key.outputs.items()
        }
        self._inputs = {
            name: self._own(InputBuffer(device, name, values))
            for name, values in key.tensors.items()
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # After a fault every call fails, and would hide the first cause.
        if not isinstance(error, DeviceError):
            self._cleanup.close()

    def load(self, plan: KernelPlan, binary: Binary) -> Program:
        buffers: dict[str, GuardedBuffer] = {**self._inputs, **self._outputs}
        poisoned = list(self._outputs.values())
        for workspace in plan.workspaces:
            buffer = OutputBuffer(self._device, workspace.name, workspace.dtype, workspace.elements)
            buffers[workspace.name] = self._own(buffer)
            if workspace.zeroed:
                buffer.zero()
            else:
                poisoned.append(buffer)
        named = {name: pointer_bytes(buffer.address) for name, buffer in buffers.items()}
        named |= self.key.scalars

        module = self._device.load(binary.image)
        self._cleanup.callback(self._device.unload, module)
        launches = []
        for launch in plan.launches:
            for name in launch.arguments:
                if isinstance(name, str) and name not in named:
                    hint = suggest(name, named)
                    raise InputError(f"args of {launch.entry}: unknown name {name!r}. {hint}")
            entry = binary.entries[launch.entry]
            if reason := mismatch(launch, entry, buffers, self.key.scalars):
                raise Rejected(Status.BUILD_ERROR, reason)
            arguments = pack(launch, entry, named)
            launches.append(self._device.bind(module, entry.symbol, launch, arguments))
        return Program(launches, poisoned)

    def verify(self, program: Program) -> None:
        """Run it once, and check everything."""
        program.reset()
        with time_limit(self._launch_timeout_s * len(program.launches)):
            program.launch()
            self._device.synchronize()
        self.check_memory()
        self.check_outputs(program)

    def check_outputs(self, program: Program) -> None:
        """Judge what the outputs hold now, which `program` must have written last."""
        outputs = {name: buffer.read() for name, buffer in self._outputs.items()}
        for name, content in outputs.items():
            if program.passed_outputs and np.array_equal(content, program.passed_outputs[name]):
                continue
            expected = self.key.outputs[name]
            actual = content.view(numpy_dtype(expected.dtype)).reshape(expected.values.shape)
            grade = expected.grade(actual)
            if grade.complaint:
                raise Rejected(Status.WRONG, grade.complaint, grade.error_ratio)
            program.error_ratio = max(program.error_ratio, grade.error_ratio or 0)
        program.passed_outputs = outputs

    def check_memory(self) -> None:
        """The inputs and every guard band must be as they were."""
        for buffer in self._guarded:
            if damage := buffer.damage():
                raise Rejected(Status.WRONG, f"the kernel {damage}")

    def _own(self, buffer: _Buffer) -> _Buffer:
        self._cleanup.callback(buffer.free)
        self._guarded.append(buffer)
        return buffer
