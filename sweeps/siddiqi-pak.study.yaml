# Siddiqi and Pak on NSL-KDD: what the Gabor filter adds to DeepInsight, what the published order of
# balancing and splitting adds, and our defaults. The paper trains for 100 epochs.
data:
  NSL-KDD, balanced first: {dataset: nsl-kdd, split: random, balance_first: true}  # as published; leaky
  NSL-KDD: {dataset: nsl-kdd, split: random}
  KDDTest+: {dataset: nsl-kdd}
candidates:
  paper: {method: gabor, recipe: paper, epochs: 3}
  without the filter: {method: deepinsight, recipe: paper, epochs: 3}
  a pixel per feature: {method: gabor, recipe: paper, epochs: 3, collisions: assign}
  tuned: {method: gabor}
  boosting: {method: boosting}
reference: paper
seeds: 3
