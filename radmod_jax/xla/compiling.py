"""Compiler options, for one program at a time."""

import os
from functools import cache
from typing import Any

import jax

# For programs that run too seldom to repay their optimisation.
QUICKLY: dict[str, Any] = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # the older emitters compile a third sooner
    QUICKLY["xla_cpu_use_fusion_emitters"] = False

_FOR_GPUS = {
    # A step is thousands of small kernels. By default each convolution breaks up their CUDA graph.
    "xla_gpu_enable_command_buffer": (
        "CONVOLUTION,FUSION,CUBLAS,CUBLASLT,CUDNN,CUSTOM_CALL,DYNAMIC_SLICE_FUSION"
    ),
    # Each matrix product would be compiled in dozens of variants, to be timed.
    "xla_gpu_enable_triton_gemm": False,
    # Times each algorithm without comparing their results. At level 0, convolutions are unusably slow.
    "xla_gpu_autotune_level": 2,
}


def for_training() -> dict[str, Any]:
    """Options for a GPU's training programs, but for any that `XLA_FLAGS` sets or this XLA rejects."""
    flags = os.environ.get("XLA_FLAGS", "")
    wanted = {} if jax.default_backend() == "tpu" else _FOR_GPUS
    return {name: value for name, value in wanted.items() if name not in flags and _accepts(name, value)}


@cache
def _accepts(name: str, value: object) -> bool:
    try:
        jax.jit(lambda: None, compiler_options={name: value}).lower().compile()
    except (jax.errors.JaxRuntimeError, ValueError, TypeError):
        return False
    return True
