"""A stored calibration."""

from typing import Any

from redraft.batches.handle import RowsHandle
from redraft.batches.setup import BatchState
from redraft.calibrations.measuring import measure
from redraft.client.handle import Listener
from redraft.core.calibration import Calibration


class CalibrationHandle(RowsHandle[Calibration]):
    kind = "calibration"

    def _result(self, state: BatchState) -> Calibration:
        return measure(state)

    async def resume(self, listener: Listener | None = None, **keywords: Any) -> Calibration:
        state, _, _ = await self._resume_as_stored(listener, self._only_code(keywords))
        return measure(state)
