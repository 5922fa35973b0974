"""The frozen OWL-ViT towers on ONNX Runtime: how they are built, cached and run."""
