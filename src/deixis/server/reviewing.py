"""The routes of the page's Review view. A request names a box or a picture by its number, never by a path."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Response
from starlette.exceptions import HTTPException

from deixis.labelling.review.boxes import Candidate
from deixis.labelling.review.session import Review
from deixis.masks.rle import coco_rle
from deixis.server.intake import JsonRoute
from deixis.server.replies import Json
from deixis.server.request_models import Judgement, Labelling
from deixis.server.scenes import PICTURE_SIDE, as_jpeg, pixels_for
from deixis.server.service import Service, Serving

router = APIRouter(prefix="/review", route_class=JsonRoute)


async def _review(service: Serving) -> Review:
    if service.review is None:
        raise HTTPException(404, "this server reviews nothing; serve the labels of a run with --review.")
    return service.review


async def _same_review(review_id: str, review: Annotated[Review, Depends(_review)]) -> Review:
    """A page that outlived its server must not decide on another run's boxes."""
    if review_id != review.id:
        raise HTTPException(409, "The server was started again and its boxes may differ, so nothing was done.")
    return review


Reviewing = Annotated[Review, Depends(_same_review)]


async def _place(place: Annotated[int, Path(ge=0)], review: Reviewing) -> int:
    if place >= len(review.queue):
        raise HTTPException(404, f"box {place}: the review has only {len(review.queue)}.")
    return place


Place = Annotated[int, Depends(_place)]


@router.get("")
async def progress(review: Annotated[Review, Depends(_review)], service: Serving) -> Json:
    return await _progress_after(service, review, lambda: None)


@router.post("/{review_id}/write")
async def write(review: Reviewing, service: Serving) -> Json:
    rows = await service.reviewing.run(review.write)
    return Json({"rows": rows, "file": str(review.rows_file)})


@router.get("/{review_id}/{place}")
async def look(review: Reviewing, place: Place, service: Serving) -> Json:
    return await service.reviewing.run(lambda: Json(_in_picture(review, place)))


@router.get("/{review_id}/{place}/picture")
async def picture(review: Reviewing, place: Place, service: Serving) -> Response:
    read = review.export.pictures[review.queue[place][0]].read
    jpeg = await service.pictures.run(lambda: as_jpeg(read(pixels_for(PICTURE_SIDE)), PICTURE_SIDE))
    return Response(jpeg, media_type="image/jpeg")


@router.post("/{review_id}/{place}/decide")
async def decide(review: Reviewing, place: Place, body: Judgement, service: Serving) -> Json:
    fix, segment = (body.fix.label, body.fix.xyxy) if body.fix else None, service.model.segment
    return await _progress_after(service, review, lambda: review.decide(place, body.accepted, fix, segment), place)


@router.post("/{review_id}/{place}/add")
async def add(review: Reviewing, place: Place, body: Labelling, service: Serving) -> Json:
    """A further box in the same picture."""
    number, segment = review.queue[place][0], service.model.segment
    return await _progress_after(service, review, lambda: review.add(number, body.label, body.xyxy, segment))


async def _progress_after(service: Service, review: Review, work: Callable[[], None], place: int = -1) -> Json:
    """`next` is the first box without a decision after this place, or else before it."""

    def run() -> Json:
        work()
        left = [index for index, (_, box) in enumerate(review.queue) if not box.decision]
        return Json(
            {
                "id": review.id,
                "name": review.export.path.name,
                "classes": list(review.export.class_ids),
                "count": len(review.queue),
                "left": len(left),
                "next": next((index for index in left if index > place), left[0] if left else None),
                "is_written": review.is_written,
            }
        )

    return await service.reviewing.run(run)


def _in_picture(review: Review, place: int) -> dict[str, Any]:
    number, box = review.queue[place]
    picture, mask = review.export.pictures[number], box.outcome.mask
    width, height = picture.size
    outline = coco_rle(mask) if mask else box.record and review.export.outline(picture, box.record)
    return _box(box) | {
        "reason": box.reason,
        "confidence": box.confidence,
        "mask": outline,
        "accepted": box.decision and box.decision.accepted,
        "picture": {"number": number, "name": picture.file.name, "width": width, "height": height},
        "others": [_box(each) for each in picture.boxes if each is not box and each.outcome.accepted],
    }


def _box(box: Candidate) -> dict[str, Any]:
    return {"label": box.outcome.label, "xyxy": box.outcome.xyxy}
