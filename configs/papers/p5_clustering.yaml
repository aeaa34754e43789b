# The IDOA paper's study on a simulated cohort: IDOA-K-means beside plain k-means, with outcomes
# compared afterwards.
task: clustering
dataset: covid_cohort
clusters: 2
clustering: {scale: zscore}
methods:
  - {optimizer: idoa, label: IDOA-K-means}
  - {optimizer: none, label: k-means}
seeds: 30
