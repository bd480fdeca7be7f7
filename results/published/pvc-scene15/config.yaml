experiment: pvc-scene15
seed: 0
store: results/store
skip_missing_data: false
paper_shapes: false
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: scene-15
  scale_features: true
  encoder: []
  cluster_grid: []
methods:
- name: pvc
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  settings: {preset: scene-15, prune_below: 1.0e-06}
  overrides: []
  grid:
    alignment_weight: [0, 100]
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
pvc_supplement:
  alignment_dataset: scene-15
  alignment_rows: 400
  seeds: 1
  baselines: {}
  compare_with: []
