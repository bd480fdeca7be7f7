"""The page that `unispace rank` writes, and its short form for notebooks. Everything that is filled in is escaped."""

import base64
import math
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from unispace import __version__
from unispace.base.arrays import Array
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.metrics.correlation import spearman
from unispace.report.answer import choice_sentence, n_labelled, plain_answer
from unispace.report.comparison import ScorerRanking, all_scorers, places, ranking_columns, score_text, varied_settings
from unispace.report.drawing import (
    CLUSTER_COLOURS,
    GREY,
    MOST_POINTS,
    VIRIDIS,
    Colouring,
    Quantity,
    by_run,
    cluster_tree,
    label_places,
    other_colourings,
    plane_caveat,
    sample_rows,
    to_plane,
    to_unit_square,
)
from unispace.report.explanation import compare_runs, why_it_won
from unispace.report.glossary import glossary_terms
from unispace.report.methods_text import methods_text
from unispace.report.sample_tables import cluster_table, ranked_rows, ranked_runs
from unispace.report.sampling_text import layout_caveat, layout_name
from unispace.report.wording import counted, number, percent
from unispace.runs.run import Run
from unispace.selection.approaches import APPROACHES
from unispace.selection.confidence import SHAKY_BELOW
from unispace.selection.result import Ranking

_SHADES = 255
"""Steps of a colour scale. With one more for a missing value, a sample takes one byte."""
_NOTEBOOK_ROWS = 5


def ranking_page(ranked: Ranking, title: str = "", back_link: str = "") -> str:
    """One HTML file that needs no network."""
    rows = ranked_rows(ranked)
    runs = ranked_runs(ranked)
    scorers = all_scorers(ranked)
    tree = cluster_tree(runs)
    best_colouring = by_run(runs[0], runs[0])
    data = {
        "runs": rows["run"].tolist(),
        "scorers": [_scorer_data(ranked, scorer) for scorer in scorers],
        "close": rows["run"].isin(ranked.close_to_best).tolist(),
        "values": {key: _finite(rows[key]) for key in ("score_low", "score_high", "weight", "nmi") if key in rows},
        "settings": [setting._asdict() for setting in varied_settings(ranked)],
        "tree": [level._asdict() for level in tree.levels],
        "space": None if ranked.unified_points is None else _space_data(ranked, runs, ranked.unified_points),
    }
    return render(
        "ranking.html",
        ranked=ranked,
        title=title,
        back_link=back_link,
        answer=plain_answer(ranked),
        why=why_it_won(ranked),
        rows=rows.to_dict("records"),
        columns=ranking_columns(ranked),
        left_out=ranked.table[ranked.table["rank"].isna()].to_dict("records"),
        clusters=cluster_table(ranked).to_dict("records"),
        colours=dict(zip(best_colouring.names, best_colouring.colours, strict=True)),
        shaky_below=SHAKY_BELOW,
        tree_caption=tree.caption,
        scorers=_agreement(ranked, scorers),
        unscored=[APPROACHES[name].title for name in APPROACHES if name not in {"raw", *ranked.scores["approach"]}],
        n_labelled=n_labelled(ranked),
        data=data,
    )


def notebook_summary(ranked: Ranking) -> str:
    """A fragment without scripts or style sheets, which notebooks may strip."""
    n_rows = len(ranked_rows(ranked))
    return render(
        "summary.html",
        answer=plain_answer(ranked),
        notes=ranked.notes,
        read_as=ranked.sweep.read_as,
        columns=ranking_columns(ranked),
        n_rows=n_rows,
        n_shown=min(n_rows, _NOTEBOOK_ROWS),
    )


def _finite(values: Iterable[Any]) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [float(f"{value:.6g}") if pd.notna(value) and math.isfinite(value) else None for value in values]


def _scorer_data(ranked: Ranking, scorer: ScorerRanking) -> dict[str, Any]:
    """All that changes on the page when this scorer is picked. Runs are numbered as in the chosen ranking."""
    names = pd.Index(ranked_rows(ranked)["run"])
    table = scorer.table.loc[names]
    return {
        "title": scorer.title,
        "higherIsBetter": scorer.higher_is_better,
        "order": names.get_indexer(scorer.table.index).tolist(),
        "ranks": table["rank"].astype(int).tolist(),
        "scores": _finite(table["score"]),
        "scoreTexts": [score_text(score) for score in table["score"]],
        "scorePlaces": places(table["score"]),
        "choice": choice_sentence(scorer),
        "flags": f"--approach {scorer.approach.name}" + (f" --index {scorer.index.name}" if scorer.index else ""),
        "methods": methods_text(ranked, scorer),
    }


def _agreement(ranked: Ranking, scorers: list[ScorerRanking]) -> list[dict[str, Any]]:
    """Each scorer's winner, and how its ranking agrees with the others and with the truth."""
    rows = ranked_rows(ranked).set_index("run")
    merits = pd.DataFrame({position: scorer.merit for position, scorer in enumerate(scorers)}).loc[rows.index]
    agreement = merits.rank().corr()
    measures = [measure for measure in EXTERNAL_MEASURES if measure in rows]
    return [
        {
            "title": scorer.title,
            "winner": scorer.winner,
            "agreement": agreement[position].tolist(),
            "truth": [spearman(merits[position], rows[measure]) for measure in measures],
            "winner_nmi": rows["nmi"][scorer.winner] if measures else None,
        }
        for position, scorer in enumerate(scorers)
    ]


def _packed(values: Array, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def _space_data(ranked: Ranking, runs: list[Run], points: Array) -> dict[str, Any]:
    """The points to draw, and their colourings: the runs in their order, then all others."""
    truth = [] if ranked.sweep.truth is None else [ranked.sweep.truth]
    rows = sample_rows([*(run.labels for run in runs), *truth], MOST_POINTS)
    plane = to_unit_square(to_plane(points)[rows])
    colourings = [_colouring_data(by_run(run, runs[0]), rows, plane) for run in runs]
    colourings += [_colouring_data(colouring, rows, plane) for colouring in other_colourings(ranked)]
    return {
        "name": layout_name(ranked),
        "shown": len(rows),
        "caveat": f"{plane_caveat(points.shape[1])} {layout_caveat(ranked)}".strip(),
        "points": _packed(plane * 65535, "<u2"),
        "colourings": colourings,
        "palette": [GREY, *CLUSTER_COLOURS],
        "scale": VIRIDIS,
        "differences": [compare_runs(runs[0], run) for run in runs],
    }


def _colouring_data(colouring: Colouring, rows: Array, plane: Array) -> dict[str, Any]:
    if isinstance(colouring, Quantity):
        shares = (colouring.values[rows] - colouring.low) / (colouring.high - colouring.low or 1)
        shades = np.nan_to_num(np.round(shares * (_SHADES - 1)), nan=_SHADES)
        return {"title": colouring.title, "codes": _packed(shades, "u1"), "range": [colouring.low, colouring.high]}
    drawn, codes = np.unique(colouring.codes[rows], return_inverse=True)
    palette = [GREY, *CLUSTER_COLOURS]
    labels = label_places(plane, codes) if colouring.needs_labels else {}
    return {
        "title": colouring.title,
        "codes": _packed(codes, "u1" if len(drawn) <= 256 else "<u2"),
        "names": [colouring.names[code] for code in drawn],
        "colours": [palette.index(colouring.colours[code]) for code in drawn],
        "labels": [[code, round(x, 3), round(y, 3)] for code, (x, y) in labels.items()],
    }


@cache
def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("unispace.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "counted": counted}
    environment.globals |= {"version": __version__, "glossary_terms": glossary_terms}
    environment.tests["missing"] = pd.isna
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in templates/."""
    return environment().get_template(template).render(**values)
