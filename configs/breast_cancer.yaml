# HCWOA + KELM beside all features, on the real Wisconsin breast cancer table.
dataset: breast_cancer
optimizer: [hcwoa, none]
classifier: kelm
folds: 10
seeds: 3
