# Methods, trees and their settings together. A trial picks only the settings that its method has.
objective: macro_f1
trials: 30
search:
  method: [gabor, deepinsight, boosting, ensemble]
  prior_correction: {low: 0, high: 1}
  gabor_sigma: {low: 0.3, high: 1.5, log: true}
  learning_rate: {low: 0.001, high: 0.02, log: true}
  dense_widths: ["128,64", "256,128"]
  method__max_depth: {low: 4, high: 10}
  method__learning_rate: {low: 0.05, high: 0.4, log: true}
  method__colsample_bytree: {low: 0.3, high: 1}
first:
  boosting: {method: boosting}
  ensemble: {method: ensemble}
