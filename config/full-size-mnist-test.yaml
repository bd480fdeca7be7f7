# The part of full-size.yaml that tunes JULE's hyperparameters on MNIST-test: 42 runs. The two share their stored runs.
experiment: full-size-mnist-test
paper_shapes: true

datasets:
  - name: mnist-test

methods:
  - name: jule
    tasks: [hyperparameters]
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]

scoring:
  dimensions: []
