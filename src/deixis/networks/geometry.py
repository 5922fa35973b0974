"""Box arithmetic with gradients. Boxes are corners, as shares of the frame, and broadcast together."""

import torch
from torch import Tensor


def sides(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)


def area(boxes: Tensor) -> Tensor:
    width, height = sides(boxes).unbind(-1)
    return width * height


def intersection(first: Tensor, second: Tensor) -> Tensor:
    width = torch.minimum(first[..., 2], second[..., 2]) - torch.maximum(first[..., 0], second[..., 0])
    height = torch.minimum(first[..., 3], second[..., 3]) - torch.maximum(first[..., 1], second[..., 1])
    return width.relu() * height.relu()


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared = intersection(first, second)
    return shared / (area(first) + area(second) - shared)


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def regressed(boxes: Tensor, outputs: Tensor, kind: str) -> Tensor:
    """Eq. 14. An absolute box is a centre and a size; an offset moves each edge in tenths of the box's own size."""
    if kind == "absolute":
        centre, size = outputs.sigmoid().split(2, -1)
        return torch.cat([centre - size / 2, centre + size / 2], -1).clamp(0, 1)
    size = sides(boxes)
    return (boxes + 0.1 * outputs * torch.cat([size, size], -1)).clamp(0, 1) if kind == "offset" else boxes
