# The part of full-size.yaml that sweeps DEPICT's K on CMU-PIE: 10 runs. The two share their stored runs.
experiment: full-size-cmu-pie-depict-k
paper_shapes: true

datasets:
  - name: cmu-pie
    cluster_grid: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100]

methods:
  - name: depict
    tasks: [n_clusters]
    settings: {image_scaling: standard, pretraining_epochs: 400, epochs: 60}

scoring:
  dimensions: []
