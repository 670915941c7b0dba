"""What runs inside a worker. Nothing else in the search imports TensorFlow."""
