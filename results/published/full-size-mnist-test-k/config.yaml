experiment: full-size-mnist-test-k
seed: 0
store: results/store
skip_missing_data: false
paper_shapes: true
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: mnist-test
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
methods:
- name: jule
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  tasks: [n_clusters]
  settings: {merge_update: exact, unfolding_rate: 0.9}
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
