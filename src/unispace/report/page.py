"""The page that `unispace rank` writes, and its short form for notebooks. Everything that is filled in is escaped."""

import base64
import hashlib
import math
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from unispace import __version__
from unispace.base.arrays import NOISE, UNLABELLED, Array
from unispace.io.output_folder import encoded
from unispace.metrics.agreement import EXTERNAL_MEASURES
from unispace.metrics.correlation import spearman
from unispace.report.answer import Answer, choice_sentence, n_labelled, plain_answer, why_it_won
from unispace.report.comparison import (
    ScorerRanking,
    all_scorers,
    places,
    ranking_columns,
    score_text,
    setting_that_matters,
    varied_settings,
)
from unispace.report.contents import ClusterProfile, Contents, Images, cluster_profiles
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
    to_plane,
    to_unit_square,
)
from unispace.report.methods import glossary_terms, layout_caveat, layout_name, methods_text
from unispace.report.sample_tables import (
    cluster_name,
    cluster_table,
    known_table,
    ranked_rows,
    ranked_runs,
    sample_ids,
    user_columns,
)
from unispace.report.wording import counted, listed, number, percent, reading_order, short_names
from unispace.runs.run import Run
from unispace.selection.approaches import APPROACHES
from unispace.selection.clusters import SHAKY_BELOW
from unispace.selection.result import Ranking
from unispace.selection.sampling import sample_rows

_SHADES = 255
"""Steps of a colour scale. With one more for a missing value, a sample takes one byte."""
_NOTEBOOK_ROWS = 5
_MOST_CLUSTERS = 300
_MOST_COMPOSITIONS = 6
_MOST_IMAGES = 4_000
# In bytes. With the markup and the scripts, the page stays under 10 MB.
_ROOM_FOR_PARTITIONS = 4_500_000
_ROOM_FOR_DATA = 8_500_000
_PALETTE = [GREY, *CLUSTER_COLOURS]


def ranking_page(
    ranked: Ranking, anonymous: bool = False, title: str = "", back_link: str = "", known_command: str = ""
) -> str:
    """One HTML file that needs no network.

    An `anonymous` page holds no sample's id or content. `title` says what was ranked, `back_link` leads to the page
    that this one belongs to, and `known_command` is the call that ranks again with the labels made on the page.
    """
    rows = ranked_rows(ranked)
    scorers = all_scorers(ranked)
    answer = page_answer(ranked, anonymous)
    data = {
        "runs": rows["run"].tolist(),
        "scorers": [_scorer_data(ranked, scorer) for scorer in scorers],
        "close": rows["run"].isin(ranked.close_to_best).tolist(),
        "values": {key: _finite(rows[key]) for key in ("score_low", "score_high", "weight", "nmi") if key in rows},
        "settings": [
            setting._asdict() | {"labels": short_names(setting.categories, 12)} for setting in varied_settings(ranked)
        ],
        "shakyBelow": SHAKY_BELOW,
        **_sample_data(ranked, list(dict.fromkeys(scorer.winner for scorer in scorers)), anonymous),
    }
    return render(
        "ranking.html",
        ranked=ranked,
        anonymous=anonymous,
        held="" if anonymous else data_held(ranked),
        title=title,
        back_link=back_link,
        known_command=known_command,
        answer=answer,
        why=why_it_won(ranked),
        rows=rows.to_dict("records"),
        menu_names=short_names(data["runs"], 36),
        columns=ranking_columns(ranked),
        left_out=ranked.table[ranked.table["rank"].isna()].to_dict("records"),
        scorers=_agreement(ranked, scorers),
        unscored=[APPROACHES[name].title for name in APPROACHES if name not in {"raw", *ranked.scores["approach"]}],
        n_labelled=n_labelled(ranked),
        data=data,
    )


def page_answer(ranked: Ranking, anonymous: bool) -> Answer:
    """An anonymous one does not name the samples whose labels look wrong."""
    answer = plain_answer(ranked)
    if not anonymous or not ranked.learnt:
        return answer
    named = [f"{sample_ids(ranked)[row]} (" for row in ranked.learnt.classes.suspects]
    return answer._replace(labels=[text for text in answer.labels if not any(name in text for name in named)])


def data_held(ranked: Ranking) -> str:
    """What the page holds of the user's data, such as "your samples' ids and texts". Empty if nothing."""
    parts = [*(["ids"] if ranked.ids is not None else []), *([ranked.contents.noun] if ranked.contents else [])]
    return f"your samples' {listed(parts)}" if parts else ""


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
        "matters": setting_that_matters(ranked, scorer),
        "truth": _winner_against_truth(ranked, scorer.winner),
    }


def _winner_against_truth(ranked: Ranking, winner: str) -> str:
    nmi = ranked_rows(ranked).set_index("run").get("nmi")
    if nmi is None or nmi.isna().all():
        return ""
    highest = f"The highest is {number(nmi.max())}, from {nmi.idxmax()}."
    return f"{winner} has an NMI of {number(nmi[winner])}. " + (
        highest if nmi.max() > nmi[winner] else "No run has a higher one."
    )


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


def _size(data: object) -> int:
    """In bytes, as it stands on the page."""
    return len(encoded(htmlsafe_json_dumps(data, **environment().policies["json.dumps_kwargs"])))


def _sample_data(ranked: Ranking, winners: list[str], anonymous: bool) -> dict[str, Any]:
    """All that is told of single samples and clusters. The page calls a sample by its place among those it holds."""
    runs = ranked_runs(ranked)
    by_name = {run.name: run for run in runs}
    contents = None if anonymous else ranked.contents
    profiles = {name: _profiles(ranked, by_name[name], contents) for name in winners}
    questions = _questions(ranked, anonymous)
    examples = [row for own in profiles.values() for each in own.values() for row in (*each.typical, *each.doubtful)]
    wanted = pd.unique(np.array([*questions, *examples], int))
    others = other_colourings(ranked)
    partitions = [*(run.labels for run in runs), *([] if ranked.sweep.truth is None else [ranked.sweep.truth])]
    limit = min(MOST_POINTS, _ROOM_FOR_PARTITIONS * 2 // 3 // (len(runs) + len(others)))
    while True:
        rows = sample_rows(ranked.sweep.n_samples, limit, 0, partitions, wanted[:limit])
        rows = rows if anonymous else np.sort(rows)  # a row's number may be its id
        plane = None if ranked.unified_points is None else to_unit_square(to_plane(ranked.unified_points)[rows])
        colourings = chain((by_run(run, runs[0]) for run in runs), others)
        data: dict[str, Any] = {
            "colourings": [_colouring_data(colouring, rows, plane) for colouring in colourings],
            "ids": None if anonymous else [str(name) for name in sample_ids(ranked)[rows]],
        }
        if _size(data) <= _ROOM_FOR_PARTITIONS or limit < 500:
            break
        limit //= 2  # the ids are long, or the clusters many
    points = {row: point for point, row in enumerate(rows.tolist())}
    data |= {
        "nPoints": len(rows),
        "nSamples": ranked.sweep.n_samples,
        "hasIds": ranked.ids is not None,
        "classColouring": None
        if ranked.classes is None
        else len(runs) + [each.title for each in others].index("class"),
        "palette": _PALETTE,
        "scale": VIRIDIS,
        "space": None if plane is None else _space_data(ranked, plane),
        "winners": {
            runs.index(by_name[name]): _winner_data(ranked, by_name[name], profiles[name], rows, points)
            for name in winners
        },
        "labelling": _labelling_data(ranked, [points[row] for row in questions]),
    }
    room = _ROOM_FOR_DATA - _size(data)
    return data | {"contents": contents and _content_data(ranked, contents, questions, wanted, points, room)}


def _profiles(ranked: Ranking, run: Run, contents: Contents | None) -> dict[int, ClusterProfile]:
    """Of the largest clusters. The more there are, the fewer examples each has."""
    confidence = ranked.confidence if run.name == ranked.best else None
    profiles = cluster_profiles(run, user_columns(ranked), contents, confidence)
    sizes = np.bincount(run.labels[run.labels != NOISE])
    largest = sorted(profiles, key=lambda cluster: -sizes[cluster])[:_MOST_CLUSTERS]
    count = 2 * _MOST_CLUSTERS // len(largest)
    return {
        cluster: profiles[cluster]._replace(
            typical=profiles[cluster].typical[:count], doubtful=profiles[cluster].doubtful[:count]
        )
        for cluster in sorted(largest, key=lambda cluster: reading_order(cluster_name(run, cluster)))
    }


def _winner_data(
    ranked: Ranking, run: Run, profiles: dict[int, ClusterProfile], rows: Array, points: dict[int, int]
) -> dict[str, Any]:
    """The clusters and the tree of a run that some scorer ranks first. Only the chosen run's stability is known."""
    own = by_run(run, run)
    colours = dict(zip(own.names, own.colours, strict=True))
    sizes = np.bincount(run.labels[run.labels != NOISE])
    measured = cluster_table(ranked).astype(object).to_dict("records") if run.name == ranked.best else []
    by_name = {str(row["cluster"]): {key: cell for key, cell in row.items() if pd.notna(cell)} for row in measured}
    clusters = []
    for cluster, profile in profiles.items():
        name = cluster_name(run, cluster)
        row = by_name.get(name, {})
        clusters.append(
            {
                "name": name,
                "colour": colours[name],
                "size": int(sizes[cluster]),
                "stability": row.get("stability"),
                "confusedWith": str(row.get("confused_with", "")),
                "class": str(row.get("class", "")),
                "description": profile.description,
                "typical": [points[row] for row in profile.typical if row in points],
                "doubtful": [points[row] for row in profile.doubtful if row in points],
                "composition": list(profile.composition.items())[:_MOST_COMPOSITIONS],
            }
        )
    tree = cluster_tree([run, *(other for other in ranked_runs(ranked) if other is not run)])
    return {
        "clusters": clusters,
        "nClusters": run.n_clusters,
        "colours": _colouring_data(own, rows, None)["colours"],
        "tree": [level._asdict() for level in tree.levels],
        "treeCaption": tree.caption,
    }


def _space_data(ranked: Ranking, plane: Array) -> dict[str, Any]:
    caveat = f"{plane_caveat(ranked.embedding.shape[1])} {layout_caveat(ranked)}".strip()
    return {"name": layout_name(ranked), "caveat": caveat, "points": _packed(plane * 65535, "<u2")}


def _colouring_data(colouring: Colouring, rows: Array, plane: Array | None) -> dict[str, Any]:
    if isinstance(colouring, Quantity):
        shares = (colouring.values[rows] - colouring.low) / (colouring.high - colouring.low or 1)
        shades = np.nan_to_num(np.round(shares * (_SHADES - 1)), nan=_SHADES)
        return {"title": colouring.title, "codes": _packed(shades, "u1"), "range": [colouring.low, colouring.high]}
    held, codes = np.unique(colouring.codes[rows], return_inverse=True)
    names = [colouring.names[code] for code in held]
    where = label_places(plane, codes) if plane is not None and colouring.needs_labels else {}
    labels = short_names([names[code] for code in where], 16)
    return {
        "title": colouring.title,
        "isPartition": colouring.is_partition,
        "codes": _packed(codes, "u1" if len(held) <= 256 else "<u2"),
        "names": names,
        "sizes": np.bincount(colouring.codes)[held].tolist(),
        "colours": [_PALETTE.index(colouring.colours[code]) for code in held],
        "labels": [
            [code, round(x, 3), round(y, 3), label] for (code, (x, y)), label in zip(where.items(), labels, strict=True)
        ],
    }


def _content_data(
    ranked: Ranking, contents: Contents, questions: list[int], wanted: Array, points: dict[int, int], room: int
) -> dict[str, Any]:
    """As many samples' content as there is room for: first the questions, at a larger size, then the examples."""
    are_images = isinstance(contents, Images)
    rows = pd.unique(np.concatenate([wanted, np.random.default_rng(0).permutation(list(points))]))
    rows = rows[np.isin(rows, list(points))][: _MOST_IMAGES if are_images else None]
    large, small = (256, 96) if are_images else (3000, int(np.clip(room / len(rows), 200, 1000)))
    sizes = np.where(np.isin(rows, questions), large, small)
    values = [""] * len(points)
    for row, value in zip(rows.tolist(), contents.shown(rows, sizes, ranked.best_run.labels), strict=True):
        if (room := room - _size(value) - 1) < 0:
            break
        values[points[row]] = value
    return {"areImages": are_images, "noun": contents.noun, "values": values, "count": sum(map(bool, values))}


def _questions(ranked: Ranking, anonymous: bool) -> list[int]:
    """The rows to label on the page. Its download repeats the labels that are known, so they must be few."""
    known = ranked.sweep.known
    if anonymous or (known is not None and np.count_nonzero(known != UNLABELLED) > MOST_POINTS):
        return []
    return [int(row) for row in ranked.questions]


def _labelling_data(ranked: Ranking, questions: list[int]) -> dict[str, Any] | None:
    """Answers are stored in the browser under `key`, which is the same for the same runs of the same samples."""
    if not questions:
        return None
    sweep, ids = ranked.sweep, sample_ids(ranked)
    known = known_table(ranked).map(str).to_numpy().tolist()
    key = hashlib.sha256(ascii(ids[:1000].tolist()).encode())
    for run in sweep.usable:
        key.update(run.labels[:10_000].tobytes() + run.embedding[:1].tobytes())
    return {"key": f"unispace-labels-{key.hexdigest()[:16]}", "questions": questions, "known": known}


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
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "ensure_ascii": False, "separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in one of the files in templates/."""
    return environment().get_template(template).render(**values)
