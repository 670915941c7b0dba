"""Training: an `Architecture` runs directly on TensorFlow operators, over one flat parameter vector."""
