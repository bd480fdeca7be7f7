# The paper's grids and K sweeps on the six sets that can be downloaded, cut down for two cores
# (docs/reproduction.md).
experiment: workstation

datasets:
  - name: usps
    subsample: 1000
    cluster_grid: &up_to_50 [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  - name: mnist-test
    subsample: 1000
    image_size: 16
    cluster_grid: *up_to_50
  - name: cmu-pie
    subsample: 1200
    image_size: 16
    cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
  - name: umist
    image_size: 16
    cluster_grid: *up_to_50
  - name: coil-20
    subsample: 1000
    image_size: 16
    cluster_grid: *up_to_50
  - name: coil-100
    subsample: 1200
    image_size: 16
    cluster_grid: [20, 40, 60, 80, 100, 120, 140, 160, 180, 200]

methods:
  - name: jule
    settings: {channels: 16, embedding_dimension: 64}
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
    overrides:
      - tasks: [n_clusters]
        settings: {merge_update: exact, unfolding_rate: 0.9}
      - tasks: [n_clusters]
        datasets: [umist]
        settings: {unfolding_rate: 0.2}

  - name: depict
    datasets: [usps, mnist-test, cmu-pie]
    settings:
      channels: 16
      learning_rate: 0.005 # for the K sweep; the authors' 0.0001 needs far more epochs
      initialisation: acpic
      pretraining_epochs: 100
      warmup_epochs: 15
      epochs: 30
    grid:
      learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01]
      reconstruction_weight: [0.1, 1.0, 10.0]

scoring:
  dimensions: [2, 4, 8, 16, 32, 128]
  layouts: 5
