import os
import signal
import subprocess
import sys

import click
import httpx
import pytest

from deixis import DeixisError
from deixis.cli.serve import serve


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_serves_on_loopback_until_it_is_interrupted(model, photos):
    command = [sys.executable, "-m", "deixis", "serve", "--port", "0", "--threads", "1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"DEIXIS_TOKEN": "a-secret"}, **pipes) as process:
        try:
            url = process.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            form = {"files": {"photo": (photos / "coffee.jpg").read_bytes()}, "data": {"text": "the cup"}}
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                assert client.post("/api/find", **form).status_code == 401
                assert client.post("/api/find", **form, headers={"Authorization": "Bearer a-secret"}).json()["matches"]
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 0
    assert len(said.splitlines()) == 1
    assert "a-secret" not in said


def test_what_cannot_be_served_is_refused(server, tmp_path, monkeypatch, model):
    monkeypatch.setattr("deixis.load", lambda *_, **__: model)
    for options, cause in [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"port": httpx.URL(server.url).port}, "choose another --host or --port"),
        ({"index": str(tmp_path / "none")}, "deixis index FOLDER"),
        ({"images": tmp_path}, "for --review alone"),
        ({"review": tmp_path / "none.json"}, "none.json: cannot be read"),
        ({"review": tmp_path}, "data.yaml: cannot be read"),
    ]:
        with pytest.raises(DeixisError, match=cause):
            click.Context(serve).invoke(serve, **{"port": 0} | options)
