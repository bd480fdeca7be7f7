# Local, as compute nodes often have no internet. It matches only missing files, so no change deletes one.
rule download:
    output:
        f"{STORE}/downloads/{{file}}",
    log:
        f"{STORE}/logs/downloads/{{file}}.log",
    wildcard_constraints:
        file=FILES_TO_DOWNLOAD,
    retries: 2
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500),
    params:
        task=task_file("download", mirror_task),
    shell:
        "unispace_job download {params.task:q} --out {output:q} > {log:q} 2>&1"


rule prepare_data:
    input:
        ancient(downloaded_files),
    output:
        in_store(f"{STORE}/data/{{dataset}}-{{key}}.npz", replacing=DATA_EXISTS),
    log:
        f"{STORE}/logs/data/{{dataset}}-{{key}}.log",
    group:
        "data"
    conda:
        ENVIRONMENT
    threads: preparation_threads
    resources:
        mem_mb=preparation_memory,
        runtime=preparation_minutes,
    params:
        task=task_file("prepare_data", source_task),
    shell:
        "unispace_job prepare_data {params.task:q} --out {output:q} > {log:q} 2>&1"


# Ahead of training, so that its warnings come in time.
rule describe_data:
    input:
        data=data_file,
        files=ancient(downloaded_files),
    output:
        description=f"{RESULTS}/datasets/{{dataset}}.json",
        truth=f"{RESULTS}/datasets/{{dataset}}.truth.npz",
        batch=f"{RESULTS}/datasets/{{dataset}}.batch.npz",
        known=f"{RESULTS}/datasets/{{dataset}}.known.npz",
        warnings=f"{RESULTS}/datasets/{{dataset}}.warnings.txt",
    log:
        f"{RESULTS}/logs/describe_data/{{dataset}}.log",
    priority: 2
    group:
        "data"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=preparation_memory,
        runtime=minutes(10),
    params:
        task=task_file("describe_data", description_task),
        folder=subpath(output.description, parent=True),
    shell:
        "unispace_job describe_data {params.task:q} --data {input.data:q} --out {params.folder:q} > {log:q} 2>&1"
        "; tell Warning {output.warnings:q}"
