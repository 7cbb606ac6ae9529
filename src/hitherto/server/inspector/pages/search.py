"""Search, and the entries and summaries that everything else links to."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.documents.search import WEIGHTS as DOCUMENT_WEIGHTS
from hitherto.recall.search import gate
from hitherto.recall.search.hits import Hit, Hits
from hitherto.recall.search.signals import WEIGHTS
from hitherto.server.inspector import charts, links, timeline
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.verdicts import decisions_among, requests_among
from hitherto.server.inspector.visit import CurrentVisit

HITS_SHOWN = 20
CHARS_PER_PAGE = 50_000
SIGNALS = {
    "words": ("teal", "It has the query's words, or words like them."),
    "meaning": ("mint", "As a whole it is close to the query."),
    "answer": ("blue", "It matches together with the question that it answers."),
    "nearby": ("sky", "It matches together with the turns beside it."),
    "scene": ("fog", "It is from a sitting in which the subject came up."),
    "speaker": ("rose", "The query names who said it."),
    "date": ("amber", "The query names when it was said."),
    "exact": ("rust", "It holds the query's identifier to the letter."),
    "newest": ("olive", "Among equal matches, the newest goes first."),
    "crowded": ("slate", "It gave way to a hit that says the same, or a newer one."),
    "faded": ("slate", "It has long gone unused."),
}
_OWN_SIGNALS = ("meaning", "words", "exact", "date")
"""Those that come from the passage itself, and not from its neighbours."""

router = APIRouter()


@router.get("/search")
def search(visit: CurrentVisit, q: str = "", nearest: bool = False) -> Response:
    """`recall` returns the best passages however weak they are. Only with `nearest` does the page show them all."""
    found = visit.memory.recall(q, limit=HITS_SHOWN) if q.strip() else None
    hits = found if nearest or found is None else Hits(_matching(found), found.degraded)
    hues = {name: hue for name, (hue, _) in SIGNALS.items()}
    best = max((hit.score for hit in hits or ()), default=1)
    return visit.page(
        "search.html",
        q=q,
        hits=hits,
        weak=len(found or ()) - len(hits or ()),
        named=[*links.named(visit, q.strip()), *links.with_words(visit, q)],
        bars=[
            charts.segments({name: part for name, part in hit.why.items() if round(part, 2)}, hues, best)
            for hit in hits or ()
        ],
        signals={name: about for name, about in SIGNALS.items() if any(name in hit.why for hit in hits or ())},
    )


def _matching(hits: Hits) -> list[Hit]:
    """By the same measure that keeps unrelated passages out of prompts."""

    def relevance(hit: Hit) -> float:
        weights = (DOCUMENT_WEIGHTS if hit.document else WEIGHTS)._asdict()
        return sum(part / weights[name] for name, part in hit.why.items() if name in _OWN_SIGNALS and part) / 2

    if max(map(relevance, hits), default=0) < gate.ON_TOPIC:
        return []
    # An answer, or a tool's result, is as relevant as what it answers.
    answers = [hit for hit in hits if hit.question and hit.why.get("answer", 0) / WEIGHTS.answer >= gate.ON_TOPIC]
    return [hit for hit in hits if hit in answers or relevance(hit) >= gate.ON_TOPIC - gate.ALONGSIDE]


@router.get("/entries/{id}")
def entry(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.entry(id)
    scene = None if found.withdrawn else visit.memory.episode(id, turns=3)
    around = scene.entries if scene and len(scene.entries) > 1 else []
    with visit.memory._view.space.read() as tx:
        steps, decisions = timeline.steps(around, requests_among(tx, around)), decisions_among(tx, around)
    return visit.page(
        "entry.html",
        entry=found,
        text=page_of(found.text, page, CHARS_PER_PAGE),
        thread=scene and scene.thread,
        around=steps,
        decisions=decisions,
    )


@router.get("/summaries/{id}")
def summary(visit: CurrentVisit, id: int) -> Response:
    found = visit.memory.summary(id)
    return visit.page("summary.html", summary=found, children=[visit.memory.summary(each) for each in found.children])
