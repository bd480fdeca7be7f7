"""Moved to report/comparison.py."""

from unispace.report.comparison import ScorerRanking as ScorerRanking
from unispace.report.comparison import all_scorers as all_scorers
from unispace.report.comparison import chosen_scorer as chosen_scorer
