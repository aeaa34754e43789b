# The HCWOA paper's Figure 6, on simulated mice: HCWOA + KELM against six classifiers on all
# features.
dataset: {builtin: ph_mice, target: group, positive: HPH}
methods:
  - {optimizer: hcwoa, classifier: &kelm {name: kelm, C: 2, width: 4, scale: zscore}, label: HCWOA-KELM}
  - {classifier: {name: mlp, hidden: 10, scale: zscore}, label: BP}
  - {classifier: {name: cart, scale: zscore}, label: CART}
  - {classifier: {name: random_forest, scale: zscore}, label: RF}
  - {classifier: {name: adaboost, scale: zscore}, label: AdaBoost}
  - {classifier: {name: elm, hidden: 20, scale: zscore}, label: ELM}
  - {classifier: *kelm, label: KELM}
  - {optimizer: hcwoa, classifier: *kelm, select_on: test_fold, label: HCWOA-KELM}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
# As in the paper: the learner's own decision, and ranking by accuracy.
threshold: learner
rank_by: accuracy
