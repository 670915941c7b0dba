# A global average before the dense layer, which then needs few weights. The recordings are simulated.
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
  blocks: {min: 1, max: 4}
  filters: {min: 6, max: 22, step: 2}
  dilation: [1, 2]
  avg_pool: true
  batch_norm: true
device: esp32
budget: 3min
