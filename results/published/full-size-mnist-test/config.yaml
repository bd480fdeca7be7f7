experiment: full-size-mnist-test
seed: 0
store: results/copies
skip_missing_data: false
paper_shapes: true
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: mnist-test
  scale_features: false
  encoder: []
  cluster_grid: []
methods:
- name: jule
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  tasks: [hyperparameters]
  settings: {}
  overrides: []
  grid:
    learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
    unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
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
  dimensions: []
  gradients: ['true', sklearn]
  layouts: 1
