"""The backbone in OpenVINO, as a function of a photo and a phrase."""

import nncf
import numpy as np
import openvino
import torch
from peers import pixels

from deixis.storage import cache_folder


class Detector(torch.nn.Module):
    def __init__(self, model, resized):
        super().__init__()
        self.model, self.resized = model, resized

    def forward(self, image):
        grid = self.model.image_embedder(image, interpolate_pos_encoding=self.resized)[0]
        tokens = grid.flatten(1, 2)
        return self.model.box_predictor(tokens, grid, self.resized), self.model.class_head.dense0(tokens)


class ExpressionEncoder(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.owlvit = model.owlvit

    def forward(self, tokens):
        return self.owlvit.text_projection(self.owlvit.text_model(tokens).pooler_output)


class OpenVino:
    """Both towers in one precision, with the text unpadded. Its int8 is NNCF's recipe for transformers."""

    def __init__(self, usual, size, precision, photos, threads):
        self.size, self.precision, self.threads, self.tokenizer = size, precision, threads, usual.pipeline.tokenizer
        images = [pixels(photo, size) for photo in photos[:8]]
        texts = [self._tokens(text) for text in ("a mug", "the man in a red shirt on the left", "two dogs running")]
        detector = Detector(usual.model, size != (768, 768))
        self.vision = self._compile(f"{size[0]}x{size[1]}", detector, images, images[0].shape)
        self.text = self._compile("text", ExpressionEncoder(usual.model), texts, (1, -1))

    def embeddings(self, photo):
        return self.vision(pixels(photo, self.size))[1][0]

    def find(self, photo, text):
        return np.einsum("nd,d->n", self.embeddings(photo), self.text(self._tokens(text))[0][0]).argmax()

    def _tokens(self, text):
        return self.tokenizer([text], return_tensors="np", truncation=True)["input_ids"]

    def _compile(self, name, module, samples, shape):
        stored = cache_folder() / "openvino" / f"{name}-{'int8' if self.precision == 'int8' else 'float'}.xml"
        if not stored.exists():
            graph = openvino.convert_model(module.eval(), example_input=torch.tensor(samples[0]), input=[shape])
            if self.precision == "int8":
                nncf.disable_logging()
                data, kind = nncf.Dataset(samples), nncf.ModelType.TRANSFORMER
                graph = nncf.quantize(graph, data, model_type=kind, subset_size=len(samples))
            openvino.save_model(graph, stored, compress_to_fp16=False)
        floats = "bf16" if self.precision == "bf16" else "f32"
        hints = {"INFERENCE_NUM_THREADS": self.threads, "INFERENCE_PRECISION_HINT": floats}
        return openvino.compile_model(stored, "CPU", hints)


def openvino_precisions():
    has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ["float32", *["bf16"] * has_bf16, "int8"]
