# Nobody, one passenger or several, from UWB radar. The recordings are simulated.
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
  filters: {min: 4, max: 22, step: 2}
  dilation: [1, 2]
  depthwise: [false, true]
  avg_pool: [false, true]
  filter_growth: [1, 2, 4]
  convs_per_block: [1, 2]
  batch_norm: true
device: esp32
constraints: {ram: 54KB, macs: 4M}    # preprocessing holds 36 KB of the RAM
budget: 5min
