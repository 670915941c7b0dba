"""The export for the Neural Compute Stick 2: an FP16 OpenVINO IR, and the Python that runs it."""
