"""This folder must have no __init__.py, or it would be imported in place of the SDK."""

import asyncio
import base64
import io
import json
import shutil

import pytest
from mcp import Client
from PIL import Image

from deixis.mcp.root import Root
from deixis.mcp.server import create_server


class Agent:
    """Calls tools through the SDK's client, which checks each result against its schema."""

    def __init__(self, root, load, index=None):
        self.server = create_server(Root(root), load, index)

    def _result(self, tool, arguments):
        async def call():
            async with Client(self.server) as client:
                return await client.call_tool(tool, arguments)

        return asyncio.run(call())

    def call(self, tool, **arguments):
        """Also keeps the reply's remarks and pictures."""
        result = self._result(tool, arguments)
        text, *remarks = (each.text for each in result.content if each.type == "text")
        assert not result.is_error, text
        assert json.loads(text) == result.structured_content
        self.remarks = " ".join(remarks)
        self.pictures = [
            Image.open(io.BytesIO(base64.b64decode(each.data))) for each in result.content[1:] if each.type == "image"
        ]
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self._result(tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture(scope="session")
def connect():
    return Agent


@pytest.fixture
def root(tmp_path, photos):
    (folder := tmp_path.resolve() / "root").mkdir()
    shutil.copy(photos / "coffee.jpg", folder)
    return folder
