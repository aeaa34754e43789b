# P3 on simulated blood counts: haemoglobin from four regressors and three ensembles of them.
# HGB = RBC x MCH / 10 = MCHC x HCT / 100, because the analyser computes MCH and MCHC from HGB.
# With those columns the task is arithmetic, so the second dataset goes without them.
task: regression
dataset:
  - {builtin: blood_count, name: all columns}
  - {builtin: blood_count, name: without MCH and MCHC, drop: [MCH, MCHC]}
methods:
  - {regressor: tree, label: tree}
  - {regressor: mlp, label: MLP}
  - {regressor: svr, label: SVR}
  - {regressor: random_forest, label: forest}
  - {regressor: {name: average, members: &four [tree, mlp, svr, random_forest]}, label: average}
  - {regressor: {name: stacking, members: *four}, label: MLP stacking}
  - {regressor: {name: weighted_ensemble, optimizer: scsfs, members: *four}, label: SCSFS ensemble}
holdout: 0.2
seeds: 30
