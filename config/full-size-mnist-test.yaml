# The part of full-size.yaml that trains JULE on MNIST-test: 52 runs. The two share their stored runs.
experiment: full-size-mnist-test
paper_shapes: true

datasets:
  - name: mnist-test
    cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]

methods:
  - name: jule
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
    overrides:
      - tasks: [n_clusters]
        settings: {merge_update: exact, unfolding_rate: 0.9}

scoring:
  dimensions: []
