# The part of full-size.yaml that sweeps DEPICT's K on USPS: 10 runs. The two share their stored runs.
experiment: full-size-usps-depict-k
paper_shapes: true

datasets:
  - name: usps
    cluster_grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]

methods:
  - name: depict
    tasks: [n_clusters]
    settings: {initialisation: acpic, pretraining_epochs: 350, epochs: 20}

scoring:
  dimensions: []
  layouts: 5
