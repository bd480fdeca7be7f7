# A stored file's name is a digest of all that it depends on, so one that exists is final. These rules match only
# the missing ones, and no change to a rule, its inputs or its environment can train a run again.


rule pretrain:
    input:
        data=training_data,
    output:
        in_store(f"{STORE}/pretrained/{{dataset}}/{{trainer}}/{{key}}.npz", replacing=RETRAINING),
    log:
        f"{STORE}/logs/pretrained/{{dataset}}/{{trainer}}/{{key}}.log",
    wildcard_constraints:
        key=KEYS_TO_TRAIN,
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000, 6),
        runtime=minutes(120, 1),
        gpu=0,
    params:
        task=task_file("pretrain", recipe_task),
    shell:
        "unispace_job pretrain {params.task:q} --data {input.data:q} --out {output:q}"
        " --threads {threads} --gpus {resources.gpu} > {log:q} 2>&1"


rule train:
    input:
        data=training_data,
        pretrained=pretrained_network,
    output:
        in_store(f"{STORE}/runs/{{dataset}}/{{trainer}}/{{key}}.npz", replacing=RETRAINING),
    log:
        f"{STORE}/logs/runs/{{dataset}}/{{trainer}}/{{key}}.log",
    wildcard_constraints:
        key=KEYS_TO_TRAIN,
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000, 6),
        runtime=minutes(120, 1),
        gpu=0,
    params:
        task=task_file("train", recipe_task),
    shell:
        "unispace_job train {params.task:q} --data {input.data:q} --pretrained {input.pretrained:q} --out {output:q}"
        " --threads {threads} --gpus {resources.gpu} > {log:q} 2>&1"


# The cheap runs of a data set share a job. A rule's outputs cannot depend on wildcards, so each job has its own rule.
for number, (shared, runs) in enumerate(SHARED_JOBS.items(), start=1):
    if runs:

        rule:
            name:
                f"train_together_{number}"
            input:
                data=runs[0].data,
            output:
                [in_store(run.file, replacing=RETRAINING) for run in runs],
            log:
                f"{RESULTS}/logs/train_together/{shared}.log",
            conda:
                ENVIRONMENT
            threads: 1
            resources:
                mem_mb=memory(2000, 8),
                runtime=minutes(30, 1),
            params:
                task=write_task("train_together", runs),
                store=STORE,
            shell:
                "unispace_job train_together {params.task:q} --data {input.data:q} --out {params.store:q} > {log:q} 2>&1"
