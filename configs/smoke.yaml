# A few seconds' run through the whole pipeline, for CI.
dataset: wine
optimizer: [hcwoa, none]
classifier: [kelm, knn]
folds: 3
seeds: 2
search: {population: 10, evaluations: 100}
