"""The rules about the DMA mode: atomic-left-on, atomic-dtype-mismatch, and the configuration's warning."""

from __future__ import annotations

import numpy as np

from gpuasc.check.event_table import NONE, Scene, mode_name
from gpuasc.check.report import Party
from gpuasc.spec.atomics import DMA_DTYPES
from gpuasc.spec.dtypes import TYPE_CODES, Array
from gpuasc.spec.events import Kind

_CODES = np.array([0, *(TYPE_CODES[dtype] for dtype in DMA_DTYPES), 0])


class Modes:
    """Lasts from launch to launch, as a core's mode does."""

    def __init__(self) -> None:
        self._left_on: tuple[Party, str] | None = None

    def check(self, scene: Scene) -> None:
        setters, copies, exits = (scene.having(kind) for kind in (Kind.MODE, Kind.COPY_OUT, Kind.EXIT))
        if setters.size or self._left_on:
            setter = scene.latest(setters, copies)
            self._check_types(scene, copies, setter)
            self._check_inherited(scene, copies[setter == NONE])
            self._check_exits(scene, scene.latest(setters, exits))
        if (configurations := scene.having(Kind.CONFIG)).size:
            setter, configured = scene.latest(setters, copies), scene.latest(configurations, copies)
            differs = (configured > setter) & (_mode_set(scene, configured) != _mode_set(scene, setter))
            scene.report("configuration", configured[differs], copies[differs])

    def _check_types(self, scene: Scene, copies: Array, setter: Array) -> None:
        wrong = (
            (scene.mode[copies] != 0)
            & (scene.type[copies] != 0)
            & (scene.type[copies] != _CODES[scene.mode[copies] & 7])
        )
        copies, start = copies[wrong], scene.address[copies[wrong]]
        scene.report(
            "mode's type", setter[wrong], copies, start, start + scene.size[copies],
            words=lambda at: {"mode": mode_name(int(scene.mode[copies[at]])), "dtype": scene.dtype(copies[at])},
        )  # fmt: skip

    def _check_inherited(self, scene: Scene, copies: Array) -> None:
        """Any block may be given the core that kept the mode."""
        if self._left_on:
            (setter, mode), start = self._left_on, scene.address[copies]
            for finding in scene.report(
                "inherited", None, copies, start, start + scene.size[copies], words=lambda _: {"mode": mode}
            ):
                finding.parties.append(setter._replace(action="sets the mode, in an earlier launch"))

    def _check_exits(self, scene: Scene, setter: Array) -> None:
        if setter.size and (setter != NONE).all():
            self._left_on = None
        on = setter[_mode_set(scene, setter) != 0]
        scene.report("left on", None, on, words=lambda at: {"mode": mode_name(int(scene.address[on[at]]))})
        if on.size:
            self._left_on = scene.party(on[0]), mode_name(int(scene.address[on[0]]))


def _mode_set(scene: Scene, setters: Array) -> Array:
    mode: Array = scene.address[setters] * (setters != NONE)
    return np.where(mode & 7, mode, 0)
