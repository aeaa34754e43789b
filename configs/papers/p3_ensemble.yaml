# The SCSFS paper's study on simulated blood counts: haemoglobin from four regressors and three
# ensembles of them. HGB = RBC x MCH / 10 = MCHC x HCT / 100, because the analyser computes MCH and
# MCHC from HGB. With those columns the task is arithmetic, so the second dataset goes without them.
task: regression
dataset:
  - {builtin: blood_count, name: all columns}
  - {builtin: blood_count, name: without MCH and MCHC, drop: [MCH, MCHC]}
methods:
  - {regressor: {name: tree, scale: zscore}, label: tree}
  - {regressor: {name: mlp, scale: zscore}, label: MLP}
  - {regressor: {name: svr, scale: zscore}, label: SVR}
  - {regressor: {name: random_forest, scale: zscore}, label: forest}
  - regressor: {name: average, members: &four [tree, mlp, svr, random_forest], scale: zscore}
    label: average
  - {regressor: {name: stacking, members: *four, scale: zscore}, label: MLP stacking}
  - regressor: {name: weighted_ensemble, optimizer: scsfs, members: *four, scale: zscore}
    label: SCSFS ensemble
holdout: 0.2
seeds: 30
# The paper gives no prediction intervals, and with a holdout they take five more fits.
calibrate: false
