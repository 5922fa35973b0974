"""Downloads files from the Hugging Face Hub, at a pinned revision."""

import os
import time
from contextlib import suppress
from functools import cache

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

from deixis.errors import DeixisError
from deixis.progress import tell

PROBE_SECONDS = 10
RETRY_SECONDS = (1, 4)
# By name, since the class comes from httpx or from httpx2, depending on the client's version.
DROPPED_CONNECTION = ("ReadError", "RemoteProtocolError")

# `import deixis` sets the variable, but a client that was imported earlier has read it already.
constants.HF_HUB_DISABLE_TELEMETRY |= os.environ.get("HF_HUB_DISABLE_TELEMETRY") == "1"


def fetch(repository: str, revision: str, name: str, what: str = "this model", alternative: str = "") -> str:
    """The path of a repository's file, downloaded unless the Hugging Face cache has it.

    For the refusal, `what` describes the download, and `alternative` is a way to do without it.
    """
    try:
        if isinstance(path := try_to_load_from_cache(repository, name, revision=revision), str):
            return path
        for seconds in RETRY_SECONDS:
            try:
                return _download(repository, revision, name, what)
            except Exception as error:
                if not _is_worth_retrying(error):
                    raise
                time.sleep(seconds)
        return _download(repository, revision, name, what)
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own kinds
        cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) and error.__cause__ else error
        said = " ".join(f"{type(cause).__name__}: {cause}".split())
        ways_out = ", or ".join(filter(None, (_way_out(cause), alternative)))
        raise DeixisError(
            f"{repository}: the first use downloads {what} from {constants.ENDPOINT}, "
            f"which failed ({said}); {ways_out}."
        ) from error


@cache
def _announce(repository: str, what: str) -> None:
    tell(f"The first use downloads {what} from {repository}.")


def _download(repository: str, revision: str, name: str, what: str) -> str:
    # Without a network the download would retry for a long time, so this asks once. Any answer will do, even a 429.
    with suppress(HfHubHTTPError):
        get_hf_file_metadata(hf_hub_url(repository, name, revision=revision), timeout=PROBE_SECONDS)
    _announce(repository, what)
    return hf_hub_download(repository, name, revision=revision)


def _is_worth_retrying(error: Exception) -> bool:
    """The client itself waits out rate limits, and retries a busy hub until the transfer begins."""
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code >= 500
    return type(error).__name__ in DROPPED_CONNECTION


def _way_out(cause: BaseException) -> str:
    if isinstance(cause, HfHubHTTPError):
        return "check HF_TOKEN and your proxy" if cause.response.status_code in (401, 403, 407) else "try again later"
    if isinstance(cause, OSError) and cause.errno and not isinstance(cause, (ConnectionError, TimeoutError)):
        return f"make {constants.HF_HUB_CACHE} writable and free some space, or set HF_HUB_CACHE to another folder"
    return "connect once (behind a proxy, set HTTPS_PROXY)"
