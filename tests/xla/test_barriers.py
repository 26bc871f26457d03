import jax
import numpy as np
import pytest

from radmod_jax.xla.barriers import stored, stored_on_cpu


@pytest.mark.parametrize("keep", [stored, stored_on_cpu])
def test_a_stored_value_takes_memory_and_changes_nothing(keep):
    def mirrored_sum(x):
        squares = keep(x * x)
        return squares + squares[::-1]

    x = np.arange(1024, dtype=np.float32)
    compiled = jax.jit(mirrored_sum).lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes >= x.nbytes  # merged, it would need none
    np.testing.assert_array_equal(compiled(x), x**2 + x[::-1] ** 2)
    np.testing.assert_array_equal(jax.grad(lambda x: mirrored_sum(x).sum())(x), 4 * x)
