# The HCWOA paper's Figure 7, on simulated mice: six binary optimizers with KELM, and random search
# as a control.
dataset: {builtin: ph_mice, target: group, positive: HPH}
optimizer: [hcwoa, mfo, pso, ssa, ba, woa, random]
classifier: {name: kelm, C: 2, width: 4, scale: zscore}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
# As in the paper: the learner's own decision, and ranking by accuracy.
threshold: learner
rank_by: accuracy
