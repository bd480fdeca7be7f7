# PVC's lambda by the ranking, beside each run's match of held-out pairs, trained as in pvc.yaml (docs/reproduction.md).
experiment: pvc-lambda

datasets:
  - name: scene-15
  - name: mfeat
  - name: wikipedia

methods:
  - name: pvc
    settings:
      preset: pascal
      widths: [256, 128, 10]
      pretraining_epochs: 50
      epochs: 40
      refinement_steps: 50
      held_out_share: 0.2
    grid:
      alignment_weight: [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    overrides:
      - datasets: [scene-15]
        settings: {preset: scene-15, widths: [256, 128, 32]}

scoring:
  approaches: []
  perplexities: []
  dimensions: []
