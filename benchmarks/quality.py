"""How well each way of choosing a run does on sweeps whose true labels are known (docs/benchmark.md).

A folder has runs/DATASET-NAME/ for each sweep, and truth/DATASET.npy. A sweep that varies K has a name that ends
in -k. With raw/DATASET.npy, the approach "raw" is judged too. Indices are the silhouette.
A folder may also be an experiment in results/published.
"""

import argparse
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from benchmarks.cases import AS_MADE, FULL_SIZE_STUDY, MADE_SWEEPS, PUBLISHED, Case, add_folders, cases_in
from benchmarks.judging import ORACLE, judge
from benchmarks.peers import PEERS
from benchmarks.quality_tables import STRESSED, print_tables
from unispace.base.errors import InputError
from unispace.io.files import write_text
from unispace.selection.approaches import APPROACHES, DEFAULT_APPROACH

_SCORERS = list(dict.fromkeys([DEFAULT_APPROACH, *APPROACHES, *PEERS, ORACLE]))
_DECIMALS = 4


def _takes_part(scorer: str, case: Case) -> bool:
    if case.variant not in (AS_MADE, PUBLISHED):
        return scorer in STRESSED or scorer not in _SCORERS
    return scorer != "raw" or case.raw is not None


def _outcomes(cases: Iterator[Case], arguments: argparse.Namespace) -> pd.DataFrame:
    scorers = list(dict.fromkeys([*arguments.scorers, *arguments.also]))
    if "HBGF" in scorers and not find_spec("ccHBGF"):
        raise InputError("the peer HBGF needs the extra 'benchmark': pip install -e '.[benchmark]'")
    rows = []
    for case in cases:
        print(case.sweep, case.variant, file=sys.stderr, flush=True)
        rows += [judge(case, each, arguments.threads, arguments.cache) for each in scorers if _takes_part(each, case)]
    return pd.DataFrame(rows).round(_DECIMALS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add_folders(parser, default=(MADE_SWEEPS, FULL_SIZE_STUDY))
    add("--scorers", nargs="+", default=_SCORERS, metavar="NAME", help=f"default: {', '.join(_SCORERS)}")
    add("--also", nargs="+", default=[], metavar="MODULE:FUNCTION", help="your own approaches, judged beside them")
    add("--stress", action="store_true", help="also judge harder variants of the sweeps")
    add("--csv", type=Path, metavar="FILE", help="write one row per sweep and scorer")
    add("--cache", type=Path, default="results/quality-cache", help="for the slow scorers; default: %(default)s")
    arguments = parser.parse_args()
    try:
        outcomes = _outcomes(cases_in(parser, arguments.folders, arguments.stress), arguments)
    except InputError as error:
        parser.error(str(error))
    if arguments.csv:
        write_text(arguments.csv, outcomes.to_csv(index=False, lineterminator="\n"))
    print_tables(outcomes)


if __name__ == "__main__":
    main()
