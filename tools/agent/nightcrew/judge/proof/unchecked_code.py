"""Where no test passes, nothing but the proof has run the new code. This module asks more of such a proof."""

from nightcrew.judge.candidate_gates import AcceptedGate, CandidateGates
from nightcrew.judge.proof.prover import Proof
from nightcrew.judge.suite_trouble import why_none_passes
from nightcrew.model.component import Component
from nightcrew.model.text import listed


def unless_unchecked(proof: Proof, gates: CandidateGates, touched: set[str], home: Component) -> Proof:
    """Return the proof, or none if the work changes code that nothing is known to run.

    `touched` names the components that the work changes, and `home` is the task's.
    """
    if not proof.checks:
        return proof
    tests = [accepted for accepted in gates.tests if accepted.component.name in touched]
    unchecked = {accepted.component.name for accepted in tests if _judges_nothing(gates, accepted)}
    if any(result.outcome == "noticed" for result in proof.breaks):
        unchecked.discard(home.name)
    if not unchecked:
        return proof
    why = (
        f"No test of {listed(sorted(unchecked))} passes on the old code, and nothing shows that the change there runs."
    )
    return Proof(why, breaks=proof.breaks)


def _judges_nothing(gates: CandidateGates, accepted: AcceptedGate) -> bool:
    if why_none_passes(accepted.gate_run):
        return True
    return bool(accepted.excused and why_none_passes(gates.on_base(accepted.component)))
