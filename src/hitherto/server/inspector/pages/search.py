"""Search, and the entries and summaries that everything else links to."""

from fastapi import APIRouter
from fastapi.responses import Response

from hitherto.server.inspector import charts, timeline
from hitherto.server.inspector.pages.activity import decisions_among
from hitherto.server.inspector.pagination import page_of
from hitherto.server.inspector.visit import CurrentVisit

HITS_SHOWN = 20
CHARS_PER_PAGE = 50_000
SIGNALS = {
    "words": ("teal", "It has the query's words, or words like them."),
    "meaning": ("mint", "As a whole it is close to the query."),
    "answer": ("blue", "It matches together with the question that it answers."),
    "nearby": ("sky", "It matches together with the turns beside it."),
    "topic": ("violet", "The subject was up at the time."),
    "scene": ("fog", "It is from a sitting in which the subject came up."),
    "speaker": ("rose", "The query names who said it."),
    "date": ("amber", "The query names when it was said."),
    "exact": ("rust", "It holds the query's identifier to the letter."),
    "newest": ("olive", "Among equal matches, the newest goes first."),
    "crowded": ("slate", "It gave way to a hit that says the same, or a newer one."),
    "faded": ("slate", "It has long gone unused."),
}

router = APIRouter()


@router.get("/search")
def search(visit: CurrentVisit, q: str = "") -> Response:
    hits = visit.memory.recall(q, limit=HITS_SHOWN) if q.strip() else None
    hues = {name: hue for name, (hue, _) in SIGNALS.items()}
    best = max((hit.score for hit in hits or ()), default=1)
    return visit.page(
        "search.html",
        q=q,
        hits=hits,
        bars=[
            charts.segments({name: part for name, part in hit.why.items() if round(part, 2)}, hues, best)
            for hit in hits or ()
        ],
        signals={name: about for name, about in SIGNALS.items() if any(name in hit.why for hit in hits or ())},
    )


@router.get("/entries/{id}")
def entry(visit: CurrentVisit, id: int, page: int = 1) -> Response:
    found = visit.memory.entry(id)
    scene = None if found.withdrawn else visit.memory.episode(id, turns=3)
    around = scene.entries if scene and len(scene.entries) > 1 else []
    return visit.page(
        "entry.html",
        entry=found,
        text=page_of(found.text, page, CHARS_PER_PAGE),
        thread=scene and scene.thread,
        around=timeline.steps(around),
        decisions=decisions_among(visit.memory, around),
    )


@router.get("/summaries/{id}")
def summary(visit: CurrentVisit, id: int) -> Response:
    found = visit.memory.summary(id)
    return visit.page("summary.html", summary=found, children=[visit.memory.summary(each) for each in found.children])
