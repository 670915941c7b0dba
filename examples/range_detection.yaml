# Where are the people in a room (0 to 3), along a UWB radar's range axis? The recordings are simulated.
data:
  simulate: uwb_room          # for your own: `path`, with `x`, `y`, `axes` and `bin_length`
  preprocess:                 # searched and priced too: the full 149 x 201 map leaves no room for a network
    - crop: {left: 9, width: 136, enabled: [false, true]}
    - range_time: {scans_per_column: [25, 50, 100, 201]}
    - resize: {height: 72, enabled: [false, true]}
    - zscore
task:
  name: range_detection
  segments: [7, 12, 18]
  loss: [yolo, squared_error]
  lambda_coord: [3, 5, 10]
  lambda_obj: [1, 3, 5]
space:
  family: tycnn
  kernel: [3, 5, 7]
  blocks: {min: 1, max: 3}
  filters: [8, 12, 16, 24]
  filter_growth: [1, 2]
  convs_per_block: [1, 2]
  input_pool: false
  batch_norm: true
  dropout: [0, 0.1]
device: esp32
constraints: {macs: 10M}
budget: 5min
