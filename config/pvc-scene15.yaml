# PVC on Scene-15 at the published widths and schedule, for Table 5 and Figure 1 (docs/reproduction.md).
experiment: pvc-scene15

datasets:
  - name: scene-15
    scale_features: true # without it, weight decay wipes out view 2's autoencoder

methods:
  - name: pvc
    settings: {preset: scene-15, prune_below: 1.0e-6}
    grid:
      alignment_weight: [0, 100]

pvc_supplement:
  alignment_dataset: scene-15
  seeds: 1
  compare_with: []

scoring:
  perplexities: []
  dimensions: []
