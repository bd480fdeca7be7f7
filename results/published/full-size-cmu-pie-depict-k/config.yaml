experiment: full-size-cmu-pie-depict-k
seed: 0
store: results/store
skip_missing_data: false
paper_shapes: true
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: cmu-pie
  scale_features: false
  encoder: []
  cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
methods:
- name: depict
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  tasks: [n_clusters]
  settings: {image_scaling: standard, pretraining_epochs: 400, epochs: 60}
  overrides: []
  grid: {}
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
