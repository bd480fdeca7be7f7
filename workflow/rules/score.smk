rule score_sweep:
    input:
        runs=trained_runs,
        data=data_file,
        annotations=annotation_files,
    output:
        [f"{RESULTS}/sweeps/{{sweep}}/{name}.csv" for name in SWEEP_FILES],
        f"{RESULTS}/sweeps/{{sweep}}/space.npz",
        ranking_cache(OUTLINE.experiment, "sweeps/{sweep}"),
    log:
        f"{RESULTS}/logs/score_sweep/{{sweep}}.log",
    benchmark:
        f"{RESULTS}/benchmarks/score_sweep/{{sweep}}.tsv"
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(3000, 8),
        runtime=minutes(30, 1),
    params:
        task=task_file("score_sweep", scoring_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job score_sweep {params.task:q} --data {input.data:q} --out {params.folder:q}"
        " --threads {threads} > {log:q} 2>&1"


rule pool_methods:
    input:
        runs=trained_runs,
        data=data_file,
        annotations=annotation_files,
    output:
        f"{RESULTS}/pooled/{{dataset}}/pooled.csv",
        ranking_cache(OUTLINE.experiment, "pooled/{dataset}"),
    log:
        f"{RESULTS}/logs/pool_methods/{{dataset}}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(3000, 8),
        runtime=minutes(30, 1),
    params:
        task=task_file("pool_methods", scoring_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job pool_methods {params.task:q} --data {input.data:q} --out {params.folder:q}"
        " --threads {threads} > {log:q} 2>&1"


rule collect:
    input:
        [in_sweeps(f"{name}.csv") for name in SWEEP_FILES],
        [f"{RESULTS}/pooled/{dataset}/pooled.csv" for dataset in PLAN.pools],
    output:
        reported([f"{RESULTS}/{name}.csv" for name in COLLECTED], "Results", "results"),
    log:
        f"{RESULTS}/logs/collect.log",
    group:
        "present"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(10),
    params:
        task=task_file("collect", outline_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job collect {params.task:q} --out {params.folder:q} > {log:q} 2>&1"


rule lay_out_candidates:
    input:
        runs=trained_runs,
        annotations=annotation_files,
    output:
        f"{RESULTS}/sweeps/{{sweep}}/candidates.npz",
    log:
        f"{RESULTS}/logs/lay_out_candidates/{{sweep}}.log",
    conda:
        ENVIRONMENT
    threads: 4
    resources:
        mem_mb=memory(2000, 2),
        runtime=minutes(30, 0.2),
    params:
        task=task_file("lay_out_candidates", scoring_task),
    shell:
        "unispace_job lay_out_candidates {params.task:q} --out {output:q} --threads {threads} > {log:q} 2>&1"
