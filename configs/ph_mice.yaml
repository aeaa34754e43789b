# The HCWOA paper's method, HCWOA + KELM, on a simulation of its blood counts from mice.
# The paper's own data is not public. For real data, replace the builtin line with: path: mice.csv
dataset:
  builtin: ph_mice
  target: group
  positive: HPH
optimizer: hcwoa
classifier: {name: kelm, C: 2, width: 4, scale: zscore}
folds: 10
seeds: 30
search: {population: 20, evaluations: 1000, inner_folds: 5, alpha: 0.99}
