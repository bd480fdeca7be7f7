# No output is a folder: Snakemake would delete it, with any file that the user has put there.
DRAWN = [name for name in FIGURES if name != contents.PERMUTATION_FIGURE]


rule show_ranking:
    input:
        ranking=ranking_cache(OUTLINE.experiment, "{place}"),
        runs=trained_runs,
        data=data_file,
        annotations=annotation_files,
    output:
        f"{RESULTS}/{{place}}/{OUTCOME_FILE}",
    log:
        f"{RESULTS}/logs/show_ranking/{{place}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000, 4),
        runtime=minutes(20, 0.2),
    params:
        task=task_file("show_ranking", ranking_task),
        folder=subpath(output[0], ancestor=2),
    shell:
        "unispace_job show_ranking {params.task:q} --data {input.data:q} --out {params.folder:q} > {log:q} 2>&1"


# The jobs of the group `present` take seconds, so on a cluster they are one submission.
rule write_tables:
    input:
        rules.collect.output,
        HELD_OUT_FILES,
        SUPPLEMENT_FILES,
        expand(rules.describe_data.output.description, dataset=PLAN.datasets),
    output:
        reported(table_files(TABLES, ["csv"]), "Tables", "table"),
        table_files(TABLES, ["md", "tex"]),
    log:
        f"{RESULTS}/logs/write_tables.log",
    group:
        "present"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(10),
    params:
        task=task_file("write_tables", outline_task),
        folder=subpath(input[0], parent=True),
    shell:
        "unispace_job write_tables {params.task:q} --out {params.folder:q} > {log:q} 2>&1"


# Only the trained runs tell which of them have curves, so one stamp stands for figures/study/.
rule draw_figures:
    input:
        rules.collect.output,
        table_files([name for name in TABLES if name == "table_C3"], ["csv"]),
        in_sweeps("space.npz"),
        TRAINED_RUNS,
    output:
        reported(figure_files(DRAWN, ["png"]), "Figures", "figure"),
        figure_files(DRAWN, ["pdf"]),
        touch(f"{RESULTS}/{contents.STUDY_FIGURES}/.drawn"),
    log:
        f"{RESULTS}/logs/draw_figures.log",
    group:
        "present"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(10),
    params:
        task=task_file("draw_figures", outline_task),
        folder=subpath(input[0], parent=True),
    shell:
        "unispace_job draw_figures {params.task:q} --out {params.folder:q} > {log:q} 2>&1"


rule plot_candidates:
    input:
        rules.lay_out_candidates.output,
    output:
        png=f"{RESULTS}/figures/candidates/{{sweep}}.png",
        pdf=f"{RESULTS}/figures/candidates/{{sweep}}.pdf",
    log:
        f"{RESULTS}/logs/plot_candidates/{{sweep}}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(2000),
        runtime=minutes(10),
    params:
        task=task_file("plot_candidates", candidates_figure_task),
    shell:
        "unispace_job plot_candidates {params.task:q} --out {output.png:q} > {log:q} 2>&1"


rule write_report:
    input:
        rules.write_tables.input,
        rules.draw_figures.output,
        expand(rules.describe_data.output.warnings, dataset=PLAN.datasets),
        OUTCOME_FILES,
        FIGURE_FILES,
    output:
        reported([f"{RESULTS}/report.html"], "Results", "page"),
        f"{RESULTS}/config.yaml",
    log:
        f"{RESULTS}/logs/write_report.log",
    group:
        "present"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000),
        runtime=minutes(10),
    params:
        task=task_file("write_report", report_task),
        folder=subpath(output[0], parent=True),
    shell:
        "unispace_job write_report {params.task:q} --out {params.folder:q} > {log:q} 2>&1"
