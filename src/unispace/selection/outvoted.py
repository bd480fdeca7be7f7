"""Most runs may agree with each other and still lose, for their low weight. Yet they may agree on the truth."""

from typing import NamedTuple

from unispace.base.arrays import Array
from unispace.selection.context import ScoringContext
from unispace.selection.duplicate_weights import ALIKE_PARTITION_NMI
from unispace.selection.references import references

_CLEARLY_NEARER = 0.1  # in NMI
_ADVICE = "Look at the clusters of both, and compare with the approach anmi, which counts every run."


class Outvoted(NamedTuple):
    weight: float
    reason: str


def outvoted_majority(context: ScoringContext, chosen: int) -> Outvoted | None:
    """The runs that are against the chosen one, if they are over half of all and have under half of the weight."""
    if context.batch is not None:
        return None  # naming a batch asks to overrule the runs that follow it, however many
    nmi = context.partition_nmi
    voices = context.once(references).graph.voices

    def is_outvoted(members: Array) -> bool:
        return bool(members.mean() > 0.5 and voices[members].sum() < 0.5 and not members[chosen])

    is_alike = nmi > ALIKE_PARTITION_NMI
    most_copied = int((nmi * is_alike).sum(axis=1).argmax())
    copies = is_alike[most_copied]
    if is_outvoted(copies):
        weight = float(voices[copies].sum())
        reason = (
            f"{copies.sum()} of the {len(copies)} runs find nearly the same clusters as "
            f"{context.runs[most_copied].name!r}, and the chosen run finds others. Near-copies share their vote, so "
            f"these runs have only {weight:.0%} of the weight. If they were trained independently, they may agree "
            f"because they are right. {_ADVICE}"
        )
        return Outvoted(weight, reason)

    typical = int(nmi.sum(axis=1).argmax())
    rivals = nmi[typical] > nmi[chosen] + _CLEARLY_NEARER
    if is_outvoted(rivals):
        weight = float(voices[rivals].sum())
        reason = (
            f"The runs group the samples in two ways. {rivals.sum()} of the {len(rivals)} are clearly more like "
            f"{context.runs[typical].name!r} than like the chosen run, but have only {weight:.0%} of the weight. "
            f"No score knows which grouping you want. {_ADVICE}"
        )
        return Outvoted(weight, reason)
    return None
