# The paper's whole study: 556 runs on whole data sets, meant for a cluster with GPUs (docs/reproduction.md).
experiment: paper
paper_shapes: true

datasets:
  - name: usps
    cluster_grid: &up_to_50 [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  - name: ytf
    cluster_grid: *up_to_50
  - name: frgc
    cluster_grid: *up_to_50
  - name: mnist-test
    cluster_grid: *up_to_50
  - name: cmu-pie
    cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
  - name: umist
    cluster_grid: *up_to_50
  - name: coil-20
    cluster_grid: *up_to_50
  - name: coil-100
    cluster_grid: [20, 40, 60, 80, 100, 120, 140, 160, 180, 200]

methods:
  - name: jule
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
    overrides:
      - tasks: [n_clusters]
        settings: {merge_update: exact, unfolding_rate: 0.9}
      - tasks: [n_clusters]
        datasets: [ytf, frgc, umist]
        settings: {unfolding_rate: 0.2}

  - name: depict
    datasets: [usps, ytf, frgc, mnist-test, cmu-pie]
    grid:
      learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01]
      reconstruction_weight: [0.1, 1.0, 10.0]
    overrides:
      - datasets: [usps, mnist-test]
        settings: {initialisation: acpic}

scoring:
  dimensions: [2, 4, 8, 16, 32, 128]
