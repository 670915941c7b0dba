# The protocol of González Navarro (2022): a grid, 10 folds, and the winner scored on 40 random splits.
# It trains about 250 networks from fresh weights. The recordings are simulated.
data:
  simulate: uwb_cabin
  classes: {empty: 0, one: 1, several: [2, 3]}
  preprocess:
    - range_doppler: {fft: 256, skip_range_bins: 12, doppler_bins: 86, clutter_removal: true}
    - zscore
task: classification
space:
  family: tycnn
  kernel: [3, 5, 7]
  blocks: [2, 3]
  filters: [6, 12, 18]
validation: {folds: 10, repeats: 40}
search: {strategy: grid, early_stopping: false, rescore: false, finalists: 3}
device: esp32
objectives: [accuracy]
budget: {trials: 19}
