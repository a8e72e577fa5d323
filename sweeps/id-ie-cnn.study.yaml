# ID-IE-CNN on KDD Cup 99: its recipe, the activations that it tried, and our defaults.
# The paper trains for 30 epochs, which `--epochs 30` restores.
data:
  KDD99, duplicates kept: {dataset: kdd99, split: random, keep_duplicates: true}  # as published; leaky
  KDD99: {dataset: kdd99, split: random}
  KDD99, official test file: {dataset: kdd99}
fixed: {epochs: 10}
candidates:
  paper: {method: pad, recipe: paper}
  paper with: {method: pad, recipe: paper, vary: {activation: [relu, sigmoid]}}
  tuned: {method: pad}
  boosting: {method: boosting}
reference: paper
seeds: 3
