# design -> events -> surrogate -> observables -> emulator -> posterior -> report
#
#   snakemake --cores all                                    the quick campaign
#   snakemake --cores all --configfile config/NAME.yaml      another one
#   snakemake --profile profiles/slurm -n                    a dry run for a cluster

# Another config replaces this one, instead of being merged into it.
if not workflow.config_settings.configfiles:

    configfile: "config/quick.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/design.smk"
include: "workflow/rules/events.smk"
include: "workflow/rules/surrogate.smk"
include: "workflow/rules/observables.smk"
include: "workflow/rules/emulator.smk"
include: "workflow/rules/posterior.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/validate.smk"
include: "workflow/rules/benchmark.smk"


rule all:
    default_target: True
    input:
        rules.report.output,


rule validate:
    """Closure tests, and full hydrodynamics at the posterior median."""
    input:
        rules.validation_report.output,
        rules.report.output,
