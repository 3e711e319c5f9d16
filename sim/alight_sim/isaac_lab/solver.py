"""Isaac Lab's MuJoCo Warp backend, with a step captured as a graph on the CPU too. Isaac Lab does
that only with CUDA, and launching the kernels one by one takes longer than running them."""

from typing import Any

from isaaclab_newton.physics import NewtonMJWarpManager

from alight_sim.ground.newton.engine import wp


class NewtonCapturedManager(NewtonMJWarpManager):
    """Isaac Lab tells the backend from the start of this name."""

    _cpu_graph: Any = None

    @classmethod
    def _build_solver(cls, model: Any, solver_cfg: Any) -> None:
        super()._build_solver(model, solver_cfg)
        cls._cpu_graph = None

    @classmethod
    def _solver_specific_clear(cls) -> None:
        super()._solver_specific_clear()
        cls._cpu_graph = None

    @classmethod
    def _step_solver(cls, *arguments: Any) -> None:
        """This solver steps its one state in place, so the arguments never change."""
        if cls.get_model().device.is_cuda:
            super()._step_solver(*arguments)
            return
        if cls._cpu_graph is None:
            with wp.ScopedCapture(device="cpu") as capture:
                super()._step_solver(*arguments)
            cls._cpu_graph = capture.graph
        wp.capture_launch(cls._cpu_graph)
