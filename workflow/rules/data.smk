# Local, as compute nodes often have no internet.
rule download:
    output:
        f"{STORE}/downloads/{{file}}",
    log:
        f"{STORE}/logs/downloads/{{file}}.log",
    params:
        task=download_task,
    localrule: True
    retries: 2
    threads: 1
    resources:
        mem_mb=memory(500),
    conda:
        ENVIRONMENT
    shell:
        "unispace_job download {params.task:q} --out {output:q} > {log:q} 2>&1"


rule prepare_data:
    input:
        ancient(downloaded_files),
    output:
        f"{STORE}/data/{{dataset}}-{{key}}.npz",
    log:
        f"{STORE}/logs/data/{{dataset}}-{{key}}.log",
    params:
        task=source_task,
    threads: 1
    resources:
        mem_mb=preparation_memory,
        runtime=minutes(20),
    conda:
        ENVIRONMENT
    shell:
        "unispace_job prepare_data {params.task:q} --out {output:q} > {log:q} 2>&1"


rule describe_data:
    input:
        data=data_file,
        files=ancient(downloaded_files),
    output:
        description=f"{RESULTS}/datasets/{{dataset}}.json",
        truth=f"{RESULTS}/datasets/{{dataset}}.truth.npz",
    log:
        f"{RESULTS}/logs/describe_data/{{dataset}}.log",
    params:
        task=description_task,
        code=code_digest("describe_data"),
        folder=subpath(output.description, parent=True),
    threads: 1
    resources:
        mem_mb=memory(1000, 2),
        runtime=minutes(10),
    conda:
        ENVIRONMENT
    shell:
        "unispace_job describe_data {params.task:q} --data {input.data:q} --out {params.folder:q} > {log:q} 2>&1"


rule save_config:
    output:
        f"{RESULTS}/config.yaml",
    log:
        f"{RESULTS}/logs/save_config.log",
    params:
        task=config_task,
    localrule: True
    threads: 1
    resources:
        mem_mb=memory(200),
    conda:
        ENVIRONMENT
    shell:
        "unispace_job save_config {params.task:q} --out {output:q} > {log:q} 2>&1"
