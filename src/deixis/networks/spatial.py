"""Where boxes lie: in the frame (mu of eq. 1), and against each other, which the paper's edges leave out."""

import torch
from torch import Tensor

from deixis.networks.geometry import area, centres, intersection, sides

POSITION, PLACE, LAYOUT, DIRECTIONS = 5, 16, 16, 8
RANK_FEATURES = 4 * DIRECTIONS + 2


def position(boxes: Tensor) -> Tensor:
    """What the paper's mu is made from: centre, size and area, (B, K, POSITION), brought to about unit spread."""
    return 4 * torch.cat([centres(boxes) - 0.5, sides(boxes) - 0.35, area(boxes)[..., None] - 0.15], -1)


def place(boxes: Tensor) -> Tensor:
    """(B, K, PLACE)."""
    size, offset = sides(boxes), 4 * centres(boxes) - 2
    extent = 3 * area(boxes).sqrt()[..., None] - 1
    aspect = (size[..., :1] / size[..., 1:]).log().clamp(-2, 2)
    at_border = torch.exp(-30 * torch.cat([boxes[..., :2], 1 - boxes[..., 2:]], -1))
    return torch.cat([offset, 2 * offset.abs() - 1, 3 * size - 1, extent, aspect, 3 * boxes - 1.5, 2 * at_border], -1)


def layout(boxes: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each pair (i, j): the layout of j from i, the directions in which j outdoes i, sameness and IoU.

    The shapes are (LAYOUT, B, K, K), (DIRECTIONS, B, K, K) and twice (B, K, K).
    """
    x1, y1, x2, y2 = boxes.unbind(-1)
    width, height = sides(boxes).unbind(-1)

    def change(value: Tensor) -> Tensor:
        return value[:, None] - value[:, :, None]

    shared = intersection(boxes[:, :, None], boxes[:, None])
    covered, inside = shared / area(boxes)[:, :, None], shared / area(boxes)[:, None]
    overlap = 1 / (1 / (covered + 1e-6) + 1 / (inside + 1e-6) - 1)
    across, down, nearer = change(x1 + x2) / 2, change(y1 + y2) / 2, change(y2)
    larger = change((width * height).log())
    gap_across = (across.abs() - (width[:, None] + width[:, :, None]) / 2) * 4
    gap_down = (down.abs() - (height[:, None] + height[:, :, None]) / 2) * 4
    right, below, in_front, bigger = (torch.tanh(x) for x in (25 * across, 25 * down, 25 * nearer, 4 * larger))
    features = [
        *(3 * across, 3 * down, right, below, in_front),
        *(torch.tanh(across / width[:, :, None]), torch.tanh(2 * down / height[:, :, None])),
        *(larger / 2, torch.tanh(change(height.log())), torch.tanh(5 * change(y1))),
        *(2 * covered, 2 * inside, 2 * overlap, gap_across, gap_down),
        4 * torch.sqrt(across**2 + down**2) - 1,
    ]
    apart = 1 - torch.sigmoid(20 * (torch.maximum(covered, inside) - 0.75))
    signs = [side * sign for side in (right, below, in_front, bigger) for sign in (1, -1)]
    directions = torch.stack([(1 + sign) / 2 * apart for sign in signs])
    return torch.stack(features), directions, 1 - apart, overlap


def rank_features(directions: Tensor, peers: Tensor) -> Tensor:
    """How many of the peers (B, n, K) outdo each node in each direction, as (B, n, K, STANDING).

    A softmax over edges cannot count, and "second from the right" needs counting.
    """
    counts = torch.matmul(peers[:, None], directions).transpose(1, 2).float()
    imbalance = (counts[..., 0:4:2] - counts[..., 1:4:2]).abs()
    ranks = [torch.exp(-2 * (counts - rank) ** 2) for rank in (1, 2)]
    return 2 * torch.cat([torch.exp(-2 * counts), *ranks, torch.tanh(counts / 3), torch.exp(-imbalance)], -1)
