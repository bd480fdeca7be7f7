# The PVC supplement's experiments at their published size, meant for a GPU (docs/reproduction.md).
experiment: pvc-full

datasets:
  - name: reuters
    subsample: 3000
    cluster_grid: [2, 4, 6, 8, 10, 12]
  - name: caltech101-20
    cluster_grid: [10, 15, 20, 25, 30, 40]
  - name: scene-15
    cluster_grid: [5, 10, 15, 20, 25, 30]
  - name: pascal
    cluster_grid: [10, 15, 20, 25, 30, 40]

methods:
  - name: pvc
    grid:
      alignment_weight: [0.001, 0.01, 0.1, 1, 10, 100, 1000]
    overrides:
      - {datasets: [reuters], settings: {preset: reuters}}
      - {datasets: [caltech101-20], settings: {preset: caltech101-20}}
      - {datasets: [scene-15], settings: {preset: scene-15}}
      - {datasets: [pascal], settings: {preset: pascal}}

pvc_supplement:
  alignment_dataset: pascal
