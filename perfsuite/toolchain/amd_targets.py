"""What clang knows of each AMD arch, for builds that imitate one on the CPU."""

DEFAULT_LDS_BYTES = 64 * 1024  # per workgroup; the CPU has the same
LDS_BYTES = {"gfx950": 160 * 1024, "gfx1250": 320 * 1024}


def predefined_macros(arch: str) -> list[str]:
    family = arch[:-2].upper()  # the last two characters are the minor version and the stepping
    return [
        f"__{arch}__",
        f"__{family}__",
        f'__amdgcn_processor__="{arch}"',
        "__AMDGCN__",
        "__AMDGPU__",
        "__AMD__",
        "__HIP__",
        "__HIP_PLATFORM_AMD__",
    ]
