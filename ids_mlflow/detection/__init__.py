"""The detector: encoder, imager, network and decision rule. Scoring needs no TensorFlow."""
