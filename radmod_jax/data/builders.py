"""TFDS builders of the synthetic sets. Importing this module registers them.

Example:
  >>> import tensorflow_datasets as tfds
  >>> import radmod_jax.data.builders
  >>> tfds.builder("radmod_radar/small", data_dir="sets").info.features["label"].num_classes
  12
"""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, ClassVar

from radmod_jax import waveforms
from radmod_jax.data import generated, tfds_sets
from radmod_jax.data.source import batches
from radmod_jax.data.synthetic import Split, SyntheticSource, snr_grid
from radmod_jax.data.tfds_sets import tfds


@dataclasses.dataclass(eq=False)
class Size(tfds.core.BuilderConfig):
    """A set's SNRs, and the signals that each split has for each class and SNR."""

    snrs_db: tuple[float, ...] = ()
    per_class: dict[Split, int] = dataclasses.field(default_factory=dict)
    seed: int = 0


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """Some versions of TFDS ask Google's bucket about every new builder."""


def _sizes(snrs_db: tuple[float, ...], train: int, test: int, validation: int | None = None) -> list[Size]:
    paper: dict[Split, int] = {"train": train, "validation": validation or test // 5, "test": test}
    return [
        Size(name="paper", snrs_db=snrs_db, per_class=paper),
        Size(name="small", snrs_db=snrs_db, per_class={"train": 4, "validation": 1, "test": 2}),
    ]


class _Synthetic(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    BUILDER_CONFIGS = _sizes(snr_grid((-20, 30)), 1000, 500)
    SET: ClassVar[str]

    def __init__(self, *, file_format: str | None = None, **arguments: Any) -> None:
        super().__init__(file_format=file_format or "array_record", **arguments)

    def download_and_prepare(self, *, download_config: Any = None, **arguments: Any) -> None:
        local = dataclasses.replace(download_config or tfds.download.DownloadConfig(), try_download_gcs=False)
        super().download_and_prepare(download_config=local, **arguments)

    def _sources(self) -> dict[str, SyntheticSource]:
        size, signal_set = self.builder_config, waveforms.SETS[self.SET]()
        return {
            split: SyntheticSource(signal_set, size.snrs_db, per_class, split, size.seed)
            for split, per_class in size.per_class.items()
        }

    def _info(self) -> Any:
        sources = self._sources()
        return _LocalInfo(
            builder=self,
            description=json.dumps({split: generated.describe(source) for split, source in sources.items()}),
            features=tfds_sets.features(next(iter(sources.values()))),
            supervised_keys=("iq", "label"),
            disable_shuffling=True,  # classes and SNRs already take turns
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator]:
        return {split: self._generate_examples(source) for split, source in self._sources().items()}

    def _generate_examples(self, source: SyntheticSource) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(example for batch in batches(source) for example in tfds_sets.examples(batch))


class RadmodRadar(_Synthetic):
    SET = "radar"
    BUILDER_CONFIGS = _sizes((-5.0, 0.0, 5.0), 50, 100)


class RadmodSig1024(_Synthetic):
    SET = "sig1024"


class RadmodSig1024_2(_Synthetic):
    SET = "sig1024_2"
    BUILDER_CONFIGS = _sizes(snr_grid((-20, 30)), 2000, 1000)


class RadmodOfdm(_Synthetic):
    SET = "ofdm"


class RadmodRadiomlStyle(_Synthetic):
    SET = "radioml_style"
    BUILDER_CONFIGS = _sizes(snr_grid((-20, 18)), 600, 200, 200)


class RadmodRadiomlStyle_1024(_Synthetic):
    SET = "radioml_style_1024"
    BUILDER_CONFIGS = _sizes(snr_grid((-20, 30)), 2458, 819, 819)
