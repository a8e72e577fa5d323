# What ID-IE-CNN's authors tuned by hand, on their network and images.
objective: macro_f1
trials: 30
fixed:
  method: pad
  encoding: ordinal
  network: id-ie-cnn
search:
  dense_widths: ["1024,512", "512,256", "256,128", "120,80", "64,32"]
  dropout: {low: 0, high: 0.6}
  activation: [relu, tanh, sigmoid, elu]
  learning_rate: {low: 0.0003, high: 0.02, log: true}
# Tried after the defaults and the paper's final values.
first:
  paper's start: {dense_widths: "1024,512", dropout: 0.1, activation: tanh, learning_rate: 0.001}
