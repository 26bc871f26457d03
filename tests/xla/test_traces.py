import jax.numpy as jnp
import numpy as np

from radmod_jax.xla import traces


def test_a_later_command_traces_again_only_if_something_changed(tmp_path, monkeypatch):
    traced = []

    def scaled(gain, parts):
        traced.append(gain)
        return {"spectrum": gain * jnp.fft.fft(parts["iq"])}

    def command(gain, length, keep=True):
        traces.jit.cache_clear()
        iq = np.arange(length, dtype=np.complex64)
        found = traces.jit(scaled, 1, False, keep)(gain, {"iq": iq})
        np.testing.assert_allclose(found["spectrum"], gain * np.fft.fft(iq), atol=1e-4)
        return len(traced)

    monkeypatch.setattr(traces, "folder", tmp_path / "traces")
    assert [command(2, 8), command(2, 8), command(3, 8), command(2, 4)] == [1, 1, 2, 3]
    assert command(2, 8, keep=False) == 4
    monkeypatch.setattr(traces, "_code_digest", lambda: "edited")
    monkeypatch.setattr(traces, "_MOST_KEPT", 2)
    assert command(2, 8) == 5 and len(list(traces.folder.iterdir())) == 2

    (tmp_path / "file").touch()
    monkeypatch.setattr(traces, "folder", tmp_path / "file" / "traces")
    assert command(2, 8) == 6
