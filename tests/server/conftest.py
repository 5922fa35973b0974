import hashlib
import shutil
import threading
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx
import pytest
from PIL import Image

import deixis
from deixis.server.access import Access
from deixis.server.app import create_app
from deixis.server.running import address_of, listen, server_for
from deixis.server.service import Service


@dataclass(frozen=True)
class Server:
    url: str
    client: httpx.Client
    """It sends the token, if there is one."""
    service: Service

    def upload(self, photo, **fields):
        """The new scene's URL. `photo` is a path, or a file's name and bytes."""
        file = photo if isinstance(photo, tuple) else (photo.name, photo.read_bytes())
        response = self.client.post("/api/scenes", files={"photo": file}, data=fields)
        assert response.status_code == 201, response.text
        return response.headers["location"]


@contextmanager
def running(model, token=None, names=(), port=0, **options):
    app = create_app(model, Access(token=token, names=names), **options)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with listen("127.0.0.1", port) as listener:
        url, uvicorn = address_of(listener), server_for(app)
        thread = threading.Thread(target=uvicorn.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                client.get("/api/health").raise_for_status()
                yield Server(url, client, app.state.service)
        finally:
            uvicorn.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serving(model):
    """A real server, as a context manager. It takes `token`, `names`, `port`, and the options of `create_app`.

    Unless it is given a `model`, it sees each upload's bytes only once in all the tests.
    """
    remembering, scenes = copy(model), {}

    def see(file):
        file.seek(0)
        if (key := hashlib.file_digest(file, "sha256").digest()) not in scenes:
            scenes[key] = model.see(file)
        return scenes[key]

    remembering.see = see
    return partial(running, model=remembering)


@pytest.fixture(scope="session")
def start_server(serving):
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(serving(**options))


@pytest.fixture(scope="session")
def server(start_server):
    return start_server()


@pytest.fixture(scope="module")
def scene(server, photos):
    return server.upload(photos / "coffee.jpg")


@pytest.fixture(scope="session")
def indexed_server(start_server, model, photos, tmp_path_factory):
    from deixis.index.core import Index

    folder = tmp_path_factory.mktemp("served")
    (folder / "photos").mkdir()
    for name in "coffee.jpg", "chelsea.jpg":
        shutil.copy(photos / name, folder / "photos")
    # Larger than the server's picture of it.
    Image.open(photos / "coffee.jpg").crop((60, 0, 600, 360)).resize((2400, 1600)).save(folder / "photos" / "large.jpg")
    index = Index(folder / "index", model)
    index.update(folder / "photos")
    return start_server(index=index)


@pytest.fixture(scope="session")
def indexed(indexed_server):
    """The folder of its photos."""
    return Path(indexed_server.service.index.location).parent / "photos"


@pytest.fixture
def label_run(model, indexed_server, indexed, tmp_path):
    """Labels the indexed photos, and gives the export's path."""

    def run(format, **options):
        out, texts = tmp_path / f"labels.{format}", ["a cup", "a spoon", "a cat"]
        index = indexed_server.service.index.location
        deixis.label(indexed, texts, format=format, out=out, index=index, model=model, **options)
        return out

    return run
