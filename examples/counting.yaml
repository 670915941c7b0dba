# Count the people in a car (0 to 3) from UWB radar. The recordings are simulated.
data:
  simulate: uwb_cabin         # for your own: `path: recordings.npz`, with `x`, `y` and `group`
  preprocess:
    - range_doppler: {fft: 256, skip_range_bins: 12, doppler_bins: 86, clutter_removal: true}
    - zscore
task: classification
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
objectives: [accuracy, macs, ram]
budget: 3min
seed: 0
