# The HHOSRL paper's Figure 5, on simulated patients: HHOSRL + KELM against five classifiers on all
# features.
dataset: covid_blood_gas
methods:
  - optimizer: hhosrl
    classifier: &kelm {name: kelm, C: 88, width: 1024, scale: minmax}
    label: HHOSRL-KELM
  - {classifier: {name: mlp, scale: minmax}, label: BP}
  - {classifier: {name: cart, scale: zscore}, label: CART}
  - {classifier: {name: random_forest, scale: zscore}, label: RF}
  - {classifier: {name: adaboost, scale: zscore}, label: AdaBoost}
  - {classifier: {name: elm, scale: minmax}, label: ELM}
  - {optimizer: hhosrl, classifier: *kelm, select_on: test_fold, label: HHOSRL-KELM}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
# As in the paper: the learner's own decision, and ranking by accuracy.
threshold: learner
rank_by: accuracy
