"""The first download, against a mock of the hub on this machine."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from deixis import DeixisError
from deixis.hub import fetch

REVISION, CONTENT = "a" * 40, b"the weights"
DROP = 0


class Hub(BaseHTTPRequestHandler):
    """Answers each method with the server's listed failures first."""

    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        failures = self.server.failures.get(self.command)
        if (status := failures.pop(0) if failures else 200) == DROP:
            return False
        self.send_response(status)
        headers = {"X-Repo-Commit": REVISION, "ETag": '"1"', "Content-Length": len(CONTENT)}
        for name, value in (headers if status == 200 else {"X-Error-Message": "Ask the owner."}).items():
            self.send_header(name, value)
        self.end_headers()
        return status == 200

    def do_GET(self):
        if self.do_HEAD():
            self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.failures, server.waits = [], {}, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        template = server.address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("time.sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def download():
    return Path(fetch("some/model", REVISION, "weights.bin", alternative="bring a copy")).read_bytes()


@pytest.mark.parametrize("method", ["HEAD", "GET"])
@pytest.mark.parametrize("failures", [[429], [429, 429, 429], [503, 502], [DROP]], ids=str)
def test_a_passing_failure_is_retried_and_the_file_is_kept(hub, method, failures):
    hub.failures[method] = list(failures)
    assert download() == CONTENT
    assert not hub.failures[method]
    hub.requests.clear()
    assert download() == CONTENT and not hub.requests


@pytest.mark.parametrize(("status", "advice"), [(429, "try again later"), (503, "try again later"), (403, "HF_TOKEN")])
def test_a_lasting_failure_gives_the_hubs_own_words(hub, status, advice):
    hub.failures["HEAD"] = [status] * 100
    with pytest.raises(DeixisError, match=f"^some/model: .*{status}.*Ask the owner.*{advice}.*, or bring a copy.$"):
        download()


def test_no_network_fails_without_waiting(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(DeixisError, match=r"ConnectError.*HTTPS_PROXY"):
        download()
    assert not hub.waits


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DeixisError, match="unset the `HF_HUB_OFFLINE`"):
        download()
    assert not hub.waits and not hub.requests


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").write_text("a file, where a folder should be")
    with pytest.raises(DeixisError, match="set HF_HUB_CACHE to another folder"):
        download()


@pytest.mark.parametrize("first", ["", "import huggingface_hub.constants"])
def test_the_hub_hears_only_of_the_file(hub, tmp_path, first):
    script = f"{first}\nfrom deixis.hub import fetch\nfetch('some/model', '{REVISION}', 'weights.bin')"
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "DISABLE_", "DO_NOT_"))}
    environment = kept | {"HF_ENDPOINT": hub.address, "HF_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert {path for path, _ in hub.requests} == {f"/some/model/resolve/{REVISION}/weights.bin"}
    assert not any("torch" in agent or "agent/" in agent for _, agent in hub.requests)
