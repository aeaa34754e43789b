# The HHOSRL paper's Figure 6, on simulated patients: ten binary optimizers with KELM. The paper
# gives each 50 iterations of 20. Iterations differ in cost, so here each gets 1,000 evaluations.
dataset: covid_blood_gas
optimizer: [hhosrl, hho, gwo, mfo, gsa, alo, pso, ssa, woa, ba]
classifier: {name: kelm, C: 88, width: 1024, scale: minmax}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
# As in the paper: the learner's own decision, and ranking by accuracy.
threshold: learner
rank_by: accuracy
