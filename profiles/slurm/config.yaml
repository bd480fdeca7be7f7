# snakemake --profile profiles/slurm --configfile config/paper.yaml     (docs/workflow.md)
# Memory and time come from the rules, where they grow with the data and with each attempt.
executor: slurm
jobs: 100
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60

# Without GPUs, add: --set-resources train:gpu=0 pretrain:gpu=0
# The trainers named here do the work of each run without a network.
set-resources:
  pretrain: {gpu: 1}
  train: {gpu: "0 if wildcards.trainer in ('classical', 'estimator', 'pca_kmeans', 'vae_leiden') else 1"}

# default-resources:
#   slurm_account: my-account
#   slurm_partition: my-partition
