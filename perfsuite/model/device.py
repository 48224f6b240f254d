"""What a device says about itself."""

from dataclasses import dataclass

from perfsuite.model.archs import ARCHS, Target


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    arch: str
    uuid: str
    cu_count: int
    wave_size: int
    reported_cache_bytes: int
    peak_clock_mhz: float
    driver: str | None
    runtime: str

    @property
    def target(self) -> Target:
        return Target(self.arch, self.cu_count, self.wave_size)

    @property
    def last_level_cache_bytes(self) -> int:
        if known := ARCHS.get(self.arch):
            return max(known.last_level_cache_bytes, self.reported_cache_bytes)
        if self.arch.startswith("gfx"):  # it may hide a cache as large as any that we know
            return max(arch.last_level_cache_bytes for arch in ARCHS.values())
        return self.reported_cache_bytes

    @property
    def default_runner(self) -> str:
        return f"{self.arch}-{self.uuid[:12]}"
