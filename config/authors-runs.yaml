# Regenerates the paper's tables from its authors' saved runs, without training.
# Put their download under authors/, as docs/reproduction.md describes, then:
#   snakemake --cores all --configfile config/authors-runs.yaml
experiment: authors-runs

# The runs follow the row order of these very files. Other copies of the data sets are refused.
datasets:
  - name: USPS
    path: authors/datasets/USPS/data4torch.h5
    labels: authors/datasets/USPS/data4torch.h5
  - name: YTF
    path: authors/datasets/YTF/data4torch.h5
    labels: authors/datasets/YTF/data4torch.h5
  - name: FRGC
    path: authors/datasets/FRGC/data4torch.h5
    labels: authors/datasets/FRGC/data4torch.h5
  - name: MNIST-test
    path: authors/datasets/MNIST-test/data4torch.h5
    labels: authors/datasets/MNIST-test/data4torch.h5
  - name: CMU-PIE
    path: authors/datasets/CMU-PIE/data4torch.h5
    labels: authors/datasets/CMU-PIE/data4torch.h5
  - name: UMist
    path: authors/datasets/UMist/data4torch.h5
    labels: authors/datasets/UMist/data4torch.h5
  - name: COIL-20
    path: authors/datasets/COIL-20/data4torch.h5
    labels: authors/datasets/COIL-20/data4torch.h5
  - name: COIL-100
    path: authors/datasets/COIL-100/data4torch.h5
    labels: authors/datasets/COIL-100/data4torch.h5

methods:
  - name: jule
    runs:
      hyperparameters: authors/JULE_hyper
      n_clusters: authors/JULE_num
  - name: depict
    datasets: [USPS, YTF, FRGC, MNIST-test, CMU-PIE]
    runs:
      hyperparameters: authors/DEPICT_hyper
      n_clusters: authors/DEPICT_num

scoring:
  dimensions: [2, 4, 8, 16, 32, 128]
