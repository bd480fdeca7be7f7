# The part of full-size.yaml that sweeps JULE's K on MNIST-test: 10 runs. The two share their stored runs.
experiment: full-size-mnist-test-k
paper_shapes: true

datasets:
  - name: mnist-test
    cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]

methods:
  - name: jule
    tasks: [n_clusters]
    settings: {merge_update: exact, unfolding_rate: 0.9}

scoring:
  dimensions: []
