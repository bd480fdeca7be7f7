experiment: workstation
seed: 0
store: results/store
skip_missing_data: false
paper_shapes: false
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: usps
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  subsample: 1000
- name: mnist-test
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  image_size: 16
  subsample: 1000
- name: cmu-pie
  scale_features: false
  encoder: []
  cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
  image_size: 16
  subsample: 1200
- name: umist
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  image_size: 16
- name: coil-20
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  image_size: 16
  subsample: 1000
- name: coil-100
  scale_features: false
  encoder: []
  cluster_grid: [20, 40, 60, 80, 100, 120, 140, 160, 180, 200]
  image_size: 16
  subsample: 1200
methods:
- name: jule
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  settings: {channels: 16, embedding_dimension: 64}
  overrides:
  - tasks: [n_clusters]
    settings: {merge_update: exact, unfolding_rate: 0.9}
  - datasets: [umist]
    tasks: [n_clusters]
    settings: {unfolding_rate: 0.2}
  grid:
    learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
    unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
- name: depict
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  datasets: [usps, mnist-test, cmu-pie]
  settings: {channels: 16, learning_rate: 0.005, initialisation: acpic, pretraining_epochs: 100,
    warmup_epochs: 15, epochs: 30}
  overrides: []
  grid:
    learning_rate: [5.0e-05, 0.0001, 0.0005, 0.001, 0.005, 0.01]
    reconstruction_weight: [0.1, 1.0, 10.0]
repetitions: 1
compare_methods: true
anonymous: false
exclude: []
scoring:
  approach: auto
  indices: [calinski_harabasz, davies_bouldin, silhouette]
  external: [nmi, acc]
  perplexity: 30
  dimension: 2
  gradient: 'true'
  metric: euclidean
  method: auto
  perplexities: [5, 30, 50]
  dimensions: [2, 4, 8, 16, 32, 128]
  gradients: ['true', sklearn]
  layouts: 5
