"""Where an index lies when nobody says."""

import os


def default_index() -> str:
    return os.environ.get("DEIXIS_INDEX") or ".deixis-index"
