# The HHOSRL paper's Figure 2, on simulated patients: HHOSRL with five learners, nested and as the
# paper scored them. The paper's Table 3 seems to swap its KELM and MLP rows, so KELM takes C = 88
# and width 1024.
dataset: covid_blood_gas
optimizer: hhosrl
classifier:
  - &kelm {name: kelm, C: 88, width: 1024, scale: minmax}
  - &fknn {name: fknn, k: 1, m: 2, scale: minmax}
  - &knn {name: knn, k: 1, scale: minmax}
  - &svm {name: svm, C: 850, gamma: 0.17, scale: minmax}
  - &mlp {name: mlp, scale: minmax}
methods:
  - {optimizer: hhosrl, classifier: *kelm, select_on: test_fold}
  - {optimizer: hhosrl, classifier: *fknn, select_on: test_fold}
  - {optimizer: hhosrl, classifier: *knn, select_on: test_fold}
  - {optimizer: hhosrl, classifier: *svm, select_on: test_fold}
  - {optimizer: hhosrl, classifier: *mlp, select_on: test_fold}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
# As in the paper: the learner's own decision, and ranking by accuracy.
threshold: learner
rank_by: accuracy
