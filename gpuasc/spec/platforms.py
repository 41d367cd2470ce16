"""What an operator's host code and its build files know of each chip."""

from __future__ import annotations

from dataclasses import dataclass

from gpuasc.spec.chips import CHIPS, Chip

SYSTEM_WORKSPACE = 16 << 20  # bytes at the start of every workspace, which a kernel's argument points past


@dataclass(frozen=True)
class Platform:
    chip: Chip
    socs: tuple[str, ...]  # its names in AddConfig and in build files
    source_folders: tuple[str, ...]  # within op_host/ and op_kernel/, for the files that only it builds
    variants: tuple[str, ...]  # folders that hold a whole op_host/ or op_kernel/ for it, best first
    short_name: str
    full_name: str
    soc_version: int  # in the enum SocVersion
    whole_ub_bytes: int  # with the part that the chip's row leaves to the system
    l1_bytes: int
    l0c_bytes: int
    l2_bytes: int

    def facts(self, cores: int) -> tuple[str | int, ...]:
        """The fields of the struct Platform in cuda_kernels/api/op_host/platform.h."""
        names = self.short_name, self.full_name, self.chip.number, self.soc_version
        memories = self.chip.ub_bytes, self.whole_ub_bytes, self.l1_bytes, self.l0c_bytes, self.l2_bytes
        return *names, cores, max(1, cores // 2), *memories, SYSTEM_WORKSPACE


_ROWS = (
    Platform(
        CHIPS["dav-2201"],
        socs=("ascend910b", "ascend910_93"),
        source_folders=("arch22", "arch32"),
        variants=("v220",),
        short_name="Ascend910B",
        full_name="Ascend910B1",
        soc_version=1,
        whole_ub_bytes=196_608,
        l1_bytes=524_032,
        l0c_bytes=128 << 10,
        l2_bytes=192 << 20,
    ),
    Platform(
        CHIPS["dav-3510"],
        socs=("ascend950", "ascend910_95"),
        source_folders=("arch35",),
        variants=("c310", "v220"),
        short_name="Ascend950",
        full_name="Ascend950PR_9599",
        soc_version=4,
        whole_ub_bytes=253_952,
        l1_bytes=524_288,
        l0c_bytes=256 << 10,
        l2_bytes=128 << 20,
    ),
)
PLATFORMS = {row.chip.name: row for row in _ROWS}


def platform_of(chip: Chip) -> Platform:
    """The arch `generic` answers as the chip whose macros it has."""
    return next(row for row in _ROWS if row.chip.macros == chip.macros)
