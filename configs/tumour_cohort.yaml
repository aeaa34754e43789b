# A prognostic panel on a simulated cohort, and what it adds to age and stage.
# For real data, replace the builtin line with: path: cohort.csv
task: survival
dataset:
  builtin: tumour_cohort
  target: status
  time: months
optimizer: recommended
baseline: [age, stage]
horizons: [12, 36, 60]
folds: 10
seeds: 5
