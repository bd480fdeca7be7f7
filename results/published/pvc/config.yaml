experiment: pvc
seed: 0
store: results/store
skip_missing_data: false
paper_shapes: false
device: auto
jobs_per_gpu: 2
checkpoint_seconds: 300
datasets:
- name: scene-15
  scale_features: false
  encoder: []
  cluster_grid: [5, 10, 15, 20, 25, 30]
- name: mfeat
  scale_features: false
  encoder: []
  cluster_grid: [4, 7, 10, 13, 16, 20]
- name: wikipedia
  scale_features: false
  encoder: []
  cluster_grid: [4, 7, 10, 13, 16, 20]
methods:
- name: pvc
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  settings:
    preset: pascal
    widths: [256, 128, 10]
    pretraining_epochs: 50
    epochs: 40
    refinement_steps: 50
  overrides:
  - datasets: [scene-15]
    settings:
      preset: scene-15
      widths: [256, 128, 32]
  grid:
    alignment_weight: [0.001, 0.01, 0.1, 1, 10, 100, 1000]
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
  alignment_dataset: wikipedia
  alignment_rows: 400
  seeds: 3
  baselines:
    hidden_widths: [256, 128]
    epochs: 40
    kernel_rows: 1500
  compare_with: [first_view, second_view, cca, kcca, dcca, dccae, lmsc, mvc_dmf, swmc,
    bmvc, ae2_nets]
