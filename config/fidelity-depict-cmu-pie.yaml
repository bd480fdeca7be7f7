# DEPICT on the whole of CMU-PIE, to set beside the NMI in its paper (docs/reproduction.md).
experiment: fidelity-depict-cmu-pie
paper_shapes: true

datasets:
  - name: cmu-pie

methods:
  - name: depict # The defaults are the authors' learning rate, epochs and stopping rules.
    tasks: [hyperparameters]
    grid:
      initialisation: [kmeans, acpic] # the authors use k-means on faces

scoring:
  perplexities: []
  dimensions: []
