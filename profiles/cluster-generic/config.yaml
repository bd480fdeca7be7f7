# snakemake --profile profiles/cluster-generic --configfile config/paper.yaml     (docs/workflow.md)
# As written it suits PBS Pro and OpenPBS. For another scheduler, change these three commands.
executor: cluster-generic
# A site without GPUs refuses ngpus, even ngpus=0.
cluster-generic-submit-cmd: >-
  qsub -V -j oe -o .snakemake/log/
  -l select=1:ncpus={threads}:mem={resources.mem_mb}mb$(test {resources.gpu} = 0 || echo :ngpus={resources.gpu})
  -l walltime={resources.runtime}:00
# Snakemake adds the job's id, and expects running, success or failed. Without this, a job that the scheduler kills is
# awaited for ever. A qstat that does not answer says nothing about the job. It is no script of its own, because
# Snakemake does not quote a script's path.
cluster-generic-status-cmd: |-
  status() {
    case $(qstat -x -f "$1" </dev/null 2>&1) in
      *"job history"*) echo "This profile needs the PBS server setting job_history_enable." >&2; return 1 ;;
      *"Unknown Job Id"*) echo failed ;;
      *"job_state = F"*"Exit_status = 0"*) echo success ;;
      *"job_state = F"*) echo failed ;;
      *) echo running ;;
    esac
  }; status
cluster-generic-cancel-cmd: qdel
jobs: 100
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60

default-resources:
  gpu: 0
# Without GPUs, add: --set-resources train:gpu=0 pretrain:gpu=0
# The trainers named here do the work of each run without a network.
set-resources:
  pretrain: {gpu: 1}
  train: {gpu: "0 if wildcards.trainer in ('classical', 'estimator', 'pca_kmeans', 'vae_leiden') else 1"}
