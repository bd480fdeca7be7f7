experiment: fidelity-depict-cmu-pie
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
  cluster_grid: []
methods:
- name: depict
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  tasks: [hyperparameters]
  settings: {}
  overrides: []
  grid:
    initialisation: [kmeans, acpic]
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
  perplexities: []
  dimensions: []
  gradients: ['true', sklearn]
  layouts: 1
