# Without candidates, a study takes every built-in method with its defaults.
data:
  NSL-KDD: {dataset: nsl-kdd, split: random}
  KDD99: {dataset: kdd99, split: random}
reference: gabor
seeds: 3
