"""The frozen encoders, on ONNX Runtime: how they are built, cached and run."""
