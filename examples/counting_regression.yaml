# Count passengers by regression: one output, rounded, and only then merged into 0, 1, and 2 or more.
# The recordings are simulated.
data:
  simulate: uwb_cabin
  classes: {empty: 0, one: 1, several: [2, 3]}
  preprocess:
    - range_doppler: {fft: 256, skip_range_bins: 12, doppler_bins: 86, clutter_removal: true}
    - zscore
task:
  name: regression
  loss: [absolute_error, squared_error]
# To give a model of counting.yaml's run a new head, name it here and remove `space` and `data.preprocess`.
# start_from: ../runs/counting/models/m017
space:
  family: tycnn
  kernel: [3, 5, 7]
  blocks: {min: 1, max: 4}
  filters: {min: 6, max: 22, step: 2}
  dilation: [1, 2]
  depthwise: [false, true]
  avg_pool: [false, true]
  filter_growth: [1, 2, 4]
  convs_per_block: [1, 2]
  batch_norm: true
device: esp32
constraints: {ram: 100KB, flash: 500KB, macs: 20M}
objectives: [mae, macs, ram]
budget: 3min
