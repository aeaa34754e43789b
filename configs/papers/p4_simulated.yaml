# The EPOA paper's study on simulated counts from three studies: four selectors, and each classifier
# before selection. Every method starts from the genes that the meta-analysis calls in its training
# rows. It needs the genomics extra.
dataset: heart_failure_counts
screen: {name: differential_expression, keep: 5000}
methods:
  - optimizer: {name: epoa, k: 2560}    # half the screened genes, where there are fewer than 2,560
    classifier: {name: dae, scale: zscore}
    search: {population: 30, evaluations: 6000}
    label: EPOA+DAE
  - optimizer: ga
    search_with: {name: kelm, scale: zscore}
    classifier: &dnn {name: mlp, hidden: [64, 32, 16], activation: relu, solver: adam, scale: zscore}
    label: GADNN
  - {optimizer: boruta, classifier: *dnn, label: BADNN}
  - {optimizer: gnn, classifier: {name: svm, scale: zscore}, label: GNN+SVM (approximation)}
  - {classifier: {name: dae, scale: zscore}, label: DAE before selection}
  - {classifier: *dnn, label: DNN before selection}
  - {classifier: {name: svm, scale: zscore}, label: SVM before selection}
holdout: 0.3
seeds: 10
# As in the paper: the learner's own decision, no probabilities, and ranking by accuracy.
calibrate: false
rank_by: accuracy
