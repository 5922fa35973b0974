"""Puts the routes together, and serves the page's files."""

from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from deixis.labelling.review.session import Review
from deixis.model import Model
from deixis.server import api, response_models, reviewing, searching
from deixis.server.access import Access, AccessMiddleware
from deixis.server.intake import MIB
from deixis.server.label_studio import backend
from deixis.server.label_studio.fetching import LabelStudio
from deixis.server.replies import Json, explain_refusals
from deixis.server.service import Service, Serving

if TYPE_CHECKING:
    from deixis.index.core import Index

PAGE = Path(__file__).parent / "page"

public = APIRouter()


def create_app(
    model: Model,
    access: Access,
    *,
    index: "Index | None" = None,
    review: Review | None = None,
    label_studio: LabelStudio | None = None,
    cache_bytes: int = 256 * MIB,
) -> FastAPI:
    app = FastAPIOffline(
        title="deixis",
        summary="Point at what a person means in a photo.",
        version=version("deixis"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # or its badge would ask an outside site
        responses=response_models.REFUSALS,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = Service(model, access, index, review, cache_bytes)
    app.add_middleware(AccessMiddleware, access=access)
    explain_refusals(app)
    # This only tells the docs of the token. The routes' class checks it, before the body is read.
    documented = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    for router in (api.uploads, api.scenes, searching.router):
        app.include_router(router, prefix="/api", tags=["API"], dependencies=documented)
    app.include_router(public, prefix="/api", tags=["API"])
    # These serve the page alone, and may change with it.
    app.include_router(reviewing.router, prefix="/api", include_in_schema=False)
    if label_studio:
        app.state.label_studio = label_studio
        app.include_router(backend.router, tags=["Label Studio"], dependencies=documented)
        app.include_router(backend.public, tags=["Label Studio"])
    _add_page(app)
    return app


@public.get("/health", response_model=response_models.Health)
async def health(request: Request, service: Serving) -> Json:
    """Needs no token."""
    offers = {"index": service.index, "review": service.review, "token_required": service.access.token}
    return Json({"status": "ok", "version": request.app.version} | {key: bool(each) for key, each in offers.items()})


def _add_page(app: FastAPI) -> None:
    """One route for each file, so that no part of a request ever becomes a path."""
    files = {f"/{path.relative_to(PAGE).as_posix()}": path for path in PAGE.rglob("*") if path.is_file()}
    for route, path in (files | {"/": PAGE / "index.html"}).items():
        app.add_route(route, lambda _, path=path: FileResponse(path), include_in_schema=False)  # type: ignore[misc]
