# The part of full-size.yaml that tunes DEPICT's hyperparameters on CMU-PIE: 18 runs. The two share their stored runs.
experiment: full-size-cmu-pie-depict
paper_shapes: true

datasets:
  - name: cmu-pie

methods:
  - name: depict
    tasks: [hyperparameters]
    settings: {image_scaling: standard, pretraining_epochs: 400, epochs: 60}
    grid:
      learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01]
      reconstruction_weight: [0.1, 1.0, 10.0]

scoring:
  dimensions: []
