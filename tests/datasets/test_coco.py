import gzip
import json

import numpy as np
import pytest

from deixis import DeixisError
from deixis.datasets.coco import read_instances

INSTANCES = {
    "images": [{"id": 9, "width": 640, "height": 480}, {"id": "bare", "width": 30, "height": 20}],
    "annotations": [
        {"image_id": 9, "category_id": 51, "bbox": [1.5, 2, 10, 20], "iscrowd": 0},
        {"image_id": 9, "category_id": 1, "bbox": [0, 0, 600, 400], "iscrowd": 1},
        {"image_id": 9, "category_id": 1, "bbox": [100, 200, 30, 40]},
    ],
    "categories": [{"id": 1, "name": "person"}, {"id": 51, "name": "bowl"}],
}


@pytest.mark.parametrize(("name", "pack"), [("instances.json", bytes), ("instances.json.gz", gzip.compress)])
def test_boxes_become_corners_and_crowds_are_left_out(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(json.dumps(INSTANCES).encode()))
    photos = read_instances(tmp_path / name)
    assert (photos["9"].size, photos["9"].categories) == ((640, 480), ("bowl", "person"))
    assert photos["9"].boxes.tolist() == [[1.5, 2, 11.5, 22], [100, 200, 130, 240]]
    assert photos["9"].boxes.dtype == np.float32
    assert photos["bare"].boxes.shape == (0, 4)


@pytest.mark.parametrize("text", ["", "[]", '{"images": []}'])
def test_other_json_is_refused(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(DeixisError, match=r"other\.json: not (a COCO instances file|valid JSON)"):
        read_instances(tmp_path / "other.json")
