# The 6x6 paper on KDD Cup 99, with the file's own labels as classes: its recipe and our defaults.
# The recipe trains for 30 epochs, which `--epochs 30` restores.
data:
  KDD99, duplicates kept: {dataset: kdd99, split: random, keep_duplicates: true}  # leaky
  KDD99: {dataset: kdd99, split: random}
  KDD99, official test file: {dataset: kdd99}
fixed: {task: fine, epochs: 10}
candidates:
  paper: {method: square, recipe: paper}
  tuned: {method: square}
  boosting: {method: boosting}
reference: paper
seeds: 3
