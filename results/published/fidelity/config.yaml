experiment: fidelity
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
  cluster_grid: []
- name: cmu-pie
  scale_features: false
  encoder: []
  cluster_grid: []
- name: coil-20
  scale_features: false
  encoder: []
  cluster_grid: []
  image_size: 32
methods:
- name: jule
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  tasks: [hyperparameters]
  settings: {}
  overrides:
  - datasets: [usps, coil-20]
    settings: {unfolding_rate: 0.9}
  grid: {}
- name: depict
  sources: []
  version: 0
  pair: []
  cross: false
  groups: {}
  datasets: [usps]
  tasks: [hyperparameters]
  settings: {initialisation: acpic, pretraining_epochs: 350, epochs: 20}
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
  perplexities: []
  dimensions: []
  gradients: ['true', sklearn]
  layouts: 1
