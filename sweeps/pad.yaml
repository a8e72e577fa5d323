# ID-IE-CNN's pad length, and with it the grid. The paper pads KDD's 41 features by 1, to 6x7,
# which is also the default. Lengths that make a prime total are skipped.
objective: macro_f1
trials: 15
fixed:
  method: pad
  encoding: ordinal
  network: id-ie-cnn
search:
  pad_length: {low: 1, high: 40}
