"""Compiler options for programs that run too seldom to repay their optimisation."""

from typing import Any

import jax

QUICKLY: dict[str, Any] = {"xla_backend_optimization_level": 0}
if jax.__version_info__ < (0, 11):  # the older emitters compile a third sooner
    QUICKLY["xla_cpu_use_fusion_emitters"] = False
