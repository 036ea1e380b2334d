"""Training `gist` with torch, on any of its devices. It takes the same steps as `Trainer`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gistdex._util.arrays import ranges
from gistdex.errors import TrainingError, UsageError
from gistdex.models.contract import import_torch_extra

if TYPE_CHECKING:
    from gistdex.models.gist.training import Batch

torch: Any = import_torch_extra("torch", "torch", "--device")


def usable_device(name: str) -> Any:
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    # Which of these a missing device raises depends on the device, and on torch's build.
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0][:120]
        raise UsageError(
            f"torch cannot use the device {name!r} ({reason}): name one that it has, such as "
            "cuda or cuda:1, or leave out --device"
        ) from error
    return device


class TorchTrainer:
    """The table stays on the device, and `finish` copies it back into `table`."""

    def __init__(
        self,
        table: np.ndarray,
        tokens: np.ndarray,
        idf: np.ndarray,
        temperature: float,
        device: str,
    ) -> None:
        self._result, self._tokens, self._temperature = table, tokens, temperature
        self._device = usable_device(device)
        self._idf = torch.tensor(idf, dtype=torch.float32, device=self._device)
        self._table = torch.tensor(table, device=self._device, requires_grad=True)
        # Like the compiled kernels, it leaves the moments of a word alone until a batch has it.
        self._adam = torch.optim.SparseAdam([self._table])

    def step(self, batch: "Batch", rate: float) -> None:
        try:
            queries, passages = self._vectors(batch).chunk(2)
            own = torch.arange(len(queries), device=self._device)
            loss = torch.nn.functional.cross_entropy(queries @ passages.T / self._temperature, own)
            self._adam.zero_grad()
            loss.backward()
            self._adam.param_groups[0]["lr"] = rate
            self._adam.step()
        except torch.OutOfMemoryError as error:
            raise TrainingError(
                f"{self._device} ran out of memory: free some, or lower the settings batch, "
                "words or dimensions"
            ) from error

    def finish(self) -> None:
        self._result[:] = self._table.detach().cpu().numpy()

    def _vectors(self, batch: "Batch") -> Any:
        """v(x) for each of the batch's texts."""
        functional, vocabulary = torch.nn.functional, len(self._table)
        lengths = np.diff(batch.starts)
        texts = np.repeat(np.arange(len(lengths)), lengths)
        shown = (texts * vocabulary + self._tokens[ranges(batch.sources, lengths)])[batch.shown]
        pairs, counts = torch.from_numpy(shown).to(self._device).unique(return_counts=True)
        words = pairs % vocabulary
        firsts = torch.arange(len(lengths), device=self._device) * vocabulary
        distinct, places = words.unique(return_inverse=True)
        sums = functional.embedding_bag(
            places,
            functional.embedding(distinct, self._table, sparse=True),
            torch.searchsorted(pairs, firsts),
            mode="sum",
            per_sample_weights=counts.log1p() * self._idf[words],
        )
        return functional.normalize(sums, eps=1e-6)
