rule judge_held_out:
    input:
        [file for sweep in PLAN.held_out_sweeps for file in PLAN.sweeps[sweep].files],
    output:
        scores=f"{RESULTS}/held_out.csv",
        notes=f"{RESULTS}/held_out.notes.txt",
    log:
        f"{RESULTS}/logs/judge_held_out.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000, 1),
        runtime=minutes(10),
    params:
        task=task_file("judge_held_out", held_out_task),
        folder=subpath(output.scores, parent=True),
    shell:
        "unispace_job judge_held_out {params.task:q} --out {params.folder:q} > {log:q} 2>&1"
        "; tell Note {output.notes:q}"


rule write_matching:
    input:
        choices=f"{RESULTS}/choices.csv",
        runs=trained_runs,
        data=data_file,
    output:
        f"{RESULTS}/matchings/{{sweep}}.csv",
    log:
        f"{RESULTS}/logs/write_matching/{{sweep}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000, 2),
        runtime=minutes(10),
    params:
        task=task_file("write_matching", matching_task),
    shell:
        "unispace_job write_matching {params.task:q} --data {input.data:q} --out {output:q} > {log:q} 2>&1"


rule judge_supplement:
    input:
        unpack(supplement_inputs),
    output:
        SUPPLEMENT_FILES,
        reported(figure_files([contents.PERMUTATION_FIGURE], ["png"]), "Figures", "figure"),
        figure_files([contents.PERMUTATION_FIGURE], ["pdf"]),
    log:
        f"{RESULTS}/logs/judge_supplement.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000, 2),
        runtime=minutes(10),
    params:
        task=task_file("judge_supplement", supplement_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job judge_supplement {params.task:q} --data {input.data:q} --out {params.folder:q} > {log:q} 2>&1"
