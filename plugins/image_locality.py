"""Prefers nodes that already have the pod's images, in proportion to how widely those are spread."""

from functools import partial

import numpy as np

from scheduler.framework import MAX_SCORE, Mask, Rows, Scope, Score, Scores, View
from scheduler.objects.kinds import NODE
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod

_MIN_BYTES = 23 * 2**20
_MAX_BYTES_PER_CONTAINER = 1000 * 2**20

Images = tuple[tuple[str, int], ...]
"""For each container, its image and what having it is worth."""


def _image_names(node: Node) -> list[str]:
    return [name for image in node.images for name in image.names or ()]


class ImageLocality(Score[Images]):
    score_scope = Scope.NODE

    def pre_score(self, pod: Pod, view: View) -> Images | None:
        images = tuple([_worth(view, image) for image in pod.images])
        return images if any(worth for _, worth in images) else None

    def score(self, shape: Images, view: View, rows: Rows) -> Scores:
        total = np.zeros(len(rows))
        for name, worth in shape:
            total += worth * view.cached((ImageLocality, name), Scope.NODE, partial(_has_image, view, name))[rows]
        most = _MAX_BYTES_PER_CONTAINER * len(shape)
        scores: Scores = MAX_SCORE * (np.clip(total, _MIN_BYTES, most) - _MIN_BYTES) // (most - _MIN_BYTES)
        return scores


def _worth(view: View, image: str) -> tuple[str, int]:
    name = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
    nodes = view.objects(NODE)
    holders = nodes.having(_image_names, name)
    if not holders:
        return name, 0
    size = next(each.size_bytes for each in next(iter(holders)).images if name in (each.names or ()))
    return name, int(size * (len(holders) / len(nodes)))


def _has_image(view: View, name: str, rows: Rows) -> Mask:
    if len(rows) < len(view.nodes.rows):
        return np.array([name in _image_names(view.nodes[row]) for row in rows.tolist()])
    return np.isin(rows, view.nodes.rows_named(*(node.name for node in view.objects(NODE).having(_image_names, name))))
