import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import pytest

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
def running(model, token=None, names=(), **options):
    app = create_app(model, Access(token=token, names=names), **options)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with listen("127.0.0.1", 0) as listener:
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
def start_server(model):
    """Starts a real server on a free port. It takes `token`, `names`, and the options of `create_app`."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(running(model, **options))


@pytest.fixture(scope="session")
def server(start_server):
    return start_server()


@pytest.fixture(scope="module")
def scene(server, photos):
    return server.upload(photos / "coffee.jpg")


@pytest.fixture(scope="session")
def indexed_server(start_server, model, photos, tmp_path_factory):
    from deixis.index.core import Index

    index = Index(tmp_path_factory.mktemp("served") / "index", model)
    index.update(photos)
    return start_server(index=index)
