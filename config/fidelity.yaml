# The trainers on whole data sets with their authors' hyperparameters, to set beside the published NMI.
experiment: fidelity

datasets:
  - name: usps
  - name: cmu-pie
  - name: coil-20
    image_size: 32

methods:
  - name: jule
    tasks: [hyperparameters]
    overrides:
      - datasets: [usps, coil-20]
        settings: {unfolding_rate: 0.9}

  - name: depict
    datasets: [usps]
    tasks: [hyperparameters]
    settings:
      initialisation: acpic
      # The authors allow 4,000 each.
      pretraining_epochs: 350
      epochs: 20

scoring:
  perplexities: []
  dimensions: []
