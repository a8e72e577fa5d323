"""From encoded rows to logits: the CNN, trees and a perceptron, behind `base.Classifier`."""
