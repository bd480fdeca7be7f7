rule copy_published:
    input:
        PUBLISHED_FILES,
        TRAINED_RUNS,
    output:
        [file.replace(RESULTS, PUBLISHED, 1) for file in PUBLISHED_FILES],
        outline=f"{PUBLISHED}/outline.json",
    log:
        f"{RESULTS}/logs/publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000),
    params:
        task=task_file("publish", publishing_task),
        folder=subpath(output.outline, parent=True),
    shell:
        "unispace_job publish {params.task:q} --out {params.folder:q} > {log:q} 2>&1"


rule write_archive:
    input:
        ARCHIVED_FILES,
        TRAINED_RUNS,
        rules.draw_figures.output,
    output:
        f"{RESULTS}/{OUTLINE.experiment}.zip",
    log:
        f"{RESULTS}/logs/archive.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(10, 0.01),
    params:
        task=task_file("archive", archiving_task),
    shell:
        "unispace_job archive {params.task:q} --out {output:q} > {log:q} 2>&1"


# The published files are no inputs, or Snakemake would set out to train their runs.
rule rebuild_tables:
    output:
        "results/rebuilt/{experiment}/outline.json",
    log:
        "results/rebuilt/{experiment}.log",
    wildcard_constraints:
        experiment="[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
    params:
        task=task_file("rebuild_tables", rebuilding_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job rebuild_tables {params.task:q} --out {params.folder:q} > {log:q} 2>&1"
