# JULE's hyperparameters on the whole of MNIST-test, without the two smallest unfolding rates, which take over half of
# the time: 30 of the 42 runs of full-size-mnist-test.yaml. The two share their stored runs.
experiment: mnist-test-short-grid
paper_shapes: true

datasets:
  - name: mnist-test

methods:
  - name: jule
    tasks: [hyperparameters]
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.4, 0.5, 0.7, 0.8, 0.9]

scoring:
  dimensions: []
