# The demo, and the defaults beneath every --configfile. docs/workflow.md describes each key.
experiment: demo

datasets:
  - name: digits # scikit-learn's 1,797 handwritten digits of 8 x 8 pixels
    subsample: 1200
    cluster_grid: [4, 6, 8, 10, 12, 14, 17, 20]

# Narrow networks and short schedules, to end in minutes on two cores. Unset, they are the originals'.
methods:
  - name: jule
    settings:
      channels: 24
      embedding_dimension: 32
      epochs_per_period: 5
      unfolding_rate: 0.9
    grid:
      learning_rate: [0.001, 0.01, 0.1, 1.0]
      unfolding_rate: [0.5, 0.9]

  - name: depict
    settings:
      channels: 16
      learning_rate: 0.01
      initialisation: acpic
      pretraining_epochs: 30
      warmup_epochs: 4
      epochs: 6
    grid:
      learning_rate: [0.0003, 0.001, 0.003, 0.01]
      reconstruction_weight: [1.0, 10.0]

scoring:
  dimensions: [2, 4, 8]
