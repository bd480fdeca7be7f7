# Ten of the paper's sweeps at its own sizes: whole data sets, and the authors' networks and grids.
# docs/reproduction.md says what they cost. JULE's runs are also runs of paper.yaml.
experiment: full-size
paper_shapes: true

datasets:
  - name: usps
    cluster_grid: &up_to_50 [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  - name: cmu-pie
    cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]
  - name: mnist-test
    cluster_grid: *up_to_50

methods:
  - name: jule
    grid:
      learning_rate: [0.0005, 0.001, 0.005, 0.01, 0.05, 0.1]
      unfolding_rate: [0.2, 0.3, 0.4, 0.5, 0.7, 0.8, 0.9]
    overrides:
      - tasks: [n_clusters]
        settings: {merge_update: exact, unfolding_rate: 0.9}

  - name: depict
    datasets: [usps, cmu-pie]
    grid:
      learning_rate: [0.00005, 0.0001, 0.0005, 0.001, 0.005, 0.01]
      reconstruction_weight: [0.1, 1.0, 10.0]
    overrides: # Fewer epochs, to save time. The authors allow 4,000 for each phase.
      - datasets: [usps]
        settings: {initialisation: acpic, pretraining_epochs: 350, epochs: 20}
      - datasets: [cmu-pie]
        settings: {image_scaling: standard, pretraining_epochs: 400, epochs: 60}

scoring:
  dimensions: []
  layouts: 5
