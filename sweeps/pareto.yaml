# Quality against the cost of scoring. With two objectives no trial is pruned. The finalists come
# from the Pareto front, and the first objective names the winner.
objective: [macro_f1, microseconds_per_flow]
trials: 30
search:
  method: [gabor, deepinsight, square]
  filters: ["8", "16", "32", "64"]
  dense_widths: ["32", "64,32", "128,64", "256,128"]
  planes: [true, false]
