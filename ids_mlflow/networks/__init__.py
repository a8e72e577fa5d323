"""Architectures and training. Nothing outside this package imports Keras or TensorFlow."""
