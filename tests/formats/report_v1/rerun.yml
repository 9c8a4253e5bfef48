version: 1
new: ../same_exam/new_items.csv
old: ../same_exam/old_items.csv
method: tucker_linear
seed: 1
reps: 20
cut:
  pass: 11
compare: []
anchor: internal
