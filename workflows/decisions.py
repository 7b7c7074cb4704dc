"""How a person's decisions reach a run: as updates, which are answered, and as signals, which are always stored."""

from collections.abc import Sequence
from typing import Any

from temporalio import workflow

from redraft.core.errors import InputError
from redraft.core.names import SIGNAL_MEMO
from redraft.core.state import State
from redraft.core.steering import DECISIONS, Accept, Decision, Steering, Stop
from redraft.workflows.guards import refusing


class TakesDecisions:
    state: State

    def _decide(self, decision: Decision) -> None:
        decision.apply(self.state)

    def _validate(self, kind: type[Decision], given: Any) -> None:
        with refusing("Refused"):
            kind.parse(given).check(self.state)

    def _take_signal(self, name: str, arguments: Sequence[Any]) -> None:
        """Unlike an update, a signal is stored even with no worker. It has no reply, so its fate goes in the memo."""
        if not workflow.patched("signals"):  # An earlier release passed over it.
            return
        try:
            decision = DECISIONS[name].parse(next(iter(arguments), None))
            decision.check(self.state)
        except InputError as error:
            workflow.upsert_memo({SIGNAL_MEMO: {"signal": name, "refused": str(error)}})
        else:
            workflow.upsert_memo({SIGNAL_MEMO: {"signal": name, "refused": None}})
            self._decide(decision)

    @workflow.update
    def steer(self, changes: Any) -> None:
        """Feedback for the editor, a replacement draft, a new bar or a new cap."""
        self._decide(Steering.load(changes))

    @steer.validator
    def _can_steer(self, changes: Any) -> None:
        self._validate(Steering, changes)

    @workflow.update
    def accept(self, seen: Any = None) -> None:
        """End the run with its best draft as good enough."""
        self._decide(Accept.load(seen))

    @accept.validator
    def _can_accept(self, seen: Any = None) -> None:
        self._validate(Accept, seen)

    @workflow.update
    def stop(self, seen: Any = None) -> None:
        """End the run, keeping its best draft."""
        self._decide(Stop.load(seen))

    @stop.validator
    def _can_stop(self, seen: Any = None) -> None:
        self._validate(Stop, seen)

    @workflow.signal(name="steer", description='Feedback for the editor, as "text". Or {"draft": "..."}.')
    def steer_by_signal(self, *arguments: Any) -> None:
        self._take_signal("steer", arguments)

    @workflow.signal(name="accept", description='Accept the best draft. {"round": N} names the one that you saw.')
    def accept_by_signal(self, *arguments: Any) -> None:
        self._take_signal("accept", arguments)

    @workflow.signal(name="stop", description="End the run, keeping its best draft.")
    def stop_by_signal(self, *arguments: Any) -> None:
        self._take_signal("stop", arguments)
