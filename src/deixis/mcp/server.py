"""The tools, put on the SDK's server."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import wraps
from importlib.metadata import version

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations

from deixis.errors import DeixisError
from deixis.mcp.replies import sendable
from deixis.mcp.root import Root
from deixis.mcp.tools import Tools
from deixis.model import Model

READ_ONLY = ToolAnnotations(read_only_hint=True, open_world_hint=False)


def create_server(root: Root, load: Callable[[], Model], index: str | None = None) -> MCPServer:
    instructions = (
        f"Locates what words describe in the photos under the root, {root.folder}. "
        "Boxes are in pixels of the upright original photo, even where a picture in the reply is smaller. "
        "The first call on a machine downloads the models; if it times out, call again in a few minutes."
    )
    server = MCPServer("deixis", instructions=sendable(instructions), version=version("deixis"), log_level="WARNING")
    tools, worker = Tools(root, load, index), ThreadPoolExecutor(1)
    for tool in (tools.find, tools.search, tools.same):
        server.add_tool(_queued(tool, worker), description=inspect.getdoc(tool), annotations=READ_ONLY)
    return server


def _queued(tool: Callable[..., CallToolResult], worker: Executor) -> Callable[..., Awaitable[CallToolResult]]:
    """One photo is in memory at a time, the protocol goes on meanwhile, and a cancelled call leaves the queue."""

    @wraps(tool)
    async def call(**arguments: object) -> CallToolResult:
        try:
            return await asyncio.wrap_future(worker.submit(tool, **arguments))
        except DeixisError as error:
            raise ToolError(sendable(str(error))) from None  # the SDK withholds the message of any other error

    return call
