# The part of full-size.yaml that trains DEPICT on CMU-PIE: 28 runs. The two share their stored runs.
experiment: full-size-cmu-pie-depict
paper_shapes: true

datasets:
  - name: cmu-pie
    cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]

methods:
  - name: depict
    settings: {image_scaling: standard, pretraining_epochs: 400, epochs: 60}
    grid:
      learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01]
      reconstruction_weight: [0.1, 1.0, 10.0]
    overrides:
      - tasks: [n_clusters]
        settings: {learning_rate: 0.001}

scoring:
  dimensions: []
