# An embedder that finds a person again in another camera, from Market-1501 (Zheng et al., 2015).
# That data is for research only and is not part of this project: name your copy with --set data.path=...
data:
  path: data/market           # crops named person_camera..., such as 0002_c1s1_000551_01.jpg
  test: {count: 150}          # people
  preprocess:
    - resize: {height: 96, width: 48}
task:
  name: reidentification
  triplet_weight: [0.5, 1]
  centre_weight: [0, 0.0005]
space:
  family: mobilenet_v2
  weights: imagenet           # downloaded from Hugging Face
  depth: [0.75, 1]
  blocks: [10, 13]
training:
  steps: 1200
  batch_size: 64
  learning_rate: [0.01, 0.02]
  augment: [flip, shift, erase]
device: ncs2
objectives: [map, latency]
search: {finalists: 2}
budget: 1h
