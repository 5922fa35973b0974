"""Photos from the one Label Studio that the server was told of. These are the only requests that it makes."""

import ssl
from typing import IO

import httpx
from cachetools import LRUCache

from deixis.errors import DeixisError
from deixis.server.intake import MIB, PHOTO_BYTES
from deixis.server.queues import WorkerPool

SILENT_SECONDS = 20
_KEY_ADVICE = "set LABEL_STUDIO_API_KEY to a token from its page Account & Settings"


class LabelStudio:
    def __init__(self, url: str, api_key: str | None = None) -> None:
        base = _parsed(url.rstrip("/") + "/")
        if base is None or base.scheme not in ("http", "https") or not base.host or base.userinfo or base.query:
            raise DeixisError("--label-studio-url: is not a plain web address; give one like http://localhost:8080.")
        self.url, self._api_key = base, api_key
        self.project_keys: LRUCache[str, str] = LRUCache(1000)
        """The token that each project sent when it connected."""
        self.downloads = WorkerPool("downloads from Label Studio", threads=4, slots=32)
        self._certificates = ssl.create_default_context()

    def locate(self, reference: str) -> httpx.URL:
        """Where a task's photo is, resolved as Label Studio's own page would."""
        url = _parsed(reference, self.url)
        if url is None or url.userinfo or (url.scheme, url.netloc) != (self.url.scheme, self.url.netloc):
            raise DeixisError(
                f"{reference[:80]!r}: is not at {self.url}, and photos are fetched from nowhere else; "
                "upload the photo to Label Studio, or add its folder there as local storage."
            )
        return url

    def download(self, url: httpx.URL, project_key: str | None, file: IO[bytes]) -> None:
        # A new client keeps no cookies from another project, and no proxy is taken from the environment.
        client = httpx.Client(
            verify=self._certificates, trust_env=False, follow_redirects=False, timeout=SILENT_SECONDS
        )
        try:
            with client:
                # Uncompressed, so that the bytes which are counted are the bytes which are kept.
                headers = {"Accept-Encoding": "identity"} | self._authorization(client, self._api_key or project_key)
                with client.stream("GET", url, headers=headers) as response:
                    _check_status(response)
                    _check_length(url, int(response.headers.get("content-length", 0)))
                    for chunk in response.iter_raw():
                        _check_length(url, file.tell() + len(chunk))
                        file.write(chunk)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
            cause = type(error).__name__  # its message may quote the token
            raise DeixisError(f"{url}: cannot be fetched ({cause}); check --label-studio-url.") from None

    def _authorization(self, client: httpx.Client, key: str | None) -> dict[str, str]:
        """A legacy token is sent as it is. A personal one is a JWT, which buys another that lasts minutes."""
        if not key:
            return {}
        if key.count(".") != 2:
            return {"Authorization": f"Token {key}"}
        response = client.post(self.url.join("api/token/refresh/"), json={"refresh": key})
        _check_status(response)
        return {"Authorization": f"Bearer {response.json()['access']}"}


def _parsed(reference: str, base: httpx.URL | None = None) -> httpx.URL | None:
    try:
        return base.join(reference) if base else httpx.URL(reference)
    except (httpx.InvalidURL, ValueError):
        return None


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    if response.is_redirect:
        raise DeixisError(
            f"{response.url}: redirects ({status}), and no redirect is followed; keep the photo in Label Studio "
            f"itself, and {_KEY_ADVICE}."
        )
    if not response.is_success:
        advice = _KEY_ADVICE if status in (401, 403) else "check that the photo shows there"
        raise DeixisError(f"{response.url}: Label Studio answered {status}; {advice}.")


def _check_length(url: httpx.URL, length: int) -> None:
    if length > PHOTO_BYTES:
        raise DeixisError(f"{url}: is over the limit of {PHOTO_BYTES // MIB} MiB; import a smaller copy.")
