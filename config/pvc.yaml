# The PVC supplement's experiments, with narrower networks and shorter schedules for two cores (docs/reproduction.md).
# pvc-full.yaml has the published sets and sizes.
experiment: pvc

datasets:
  - name: scene-15
    cluster_grid: [5, 10, 15, 20, 25, 30]
  - name: mfeat
    cluster_grid: [4, 7, 10, 13, 16, 20]
  - name: wikipedia
    cluster_grid: [4, 7, 10, 13, 16, 20]

methods:
  - name: pvc
    settings:
      preset: pascal
      widths: [256, 128, 10]
      pretraining_epochs: 50
      epochs: 40
      refinement_steps: 50
    grid:
      alignment_weight: [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    overrides:
      - datasets: [scene-15]
        settings: {preset: scene-15, widths: [256, 128, 32]}

pvc_supplement:
  alignment_dataset: wikipedia
  baselines: # the matching is the supplement's own
    hidden_widths: [256, 128]
    epochs: 40
    kernel_rows: 1500

scoring:
  perplexities: []
  dimensions: []
