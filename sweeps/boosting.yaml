# The boosted trees' own parameters.
objective: macro_f1
trials: 30
fixed:
  method: boosting
search:
  method__max_depth: {low: 3, high: 12}
  method__learning_rate: {low: 0.03, high: 0.5, log: true}
  method__min_child_weight: {low: 0.001, high: 3, log: true}
  method__reg_lambda: {low: 0.1, high: 10, log: true}
  method__colsample_bytree: {low: 0.3, high: 1}
