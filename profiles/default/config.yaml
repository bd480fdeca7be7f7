# Snakemake applies this on its own. Without software-env among the triggers, switching --sdm conda on or
# editing the environment keeps the trained runs.
rerun-triggers: [mtime, params, input, code]
show-failed-logs: true
# Jobs are independent and alike, so the greedy scheduler does as well, and needs no solver.
scheduler: greedy
