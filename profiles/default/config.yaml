# Snakemake applies this on its own. Without software-env among the triggers, switching --sdm conda on or
# editing the environment keeps all results.
rerun-triggers: [mtime, params, input, code]
# A job that was killed is simply done again, from its checkpoint.
rerun-incomplete: true
# Jobs are independent and alike, so the greedy scheduler does as well, and needs no solver.
scheduler: greedy
