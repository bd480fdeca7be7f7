#!/bin/sh
# Prints running, success or failed for a job id. Without it, a job that the scheduler kills is awaited for ever.
# A qstat that does not answer says nothing about the job.
record=$(qstat -x -f "$1" 2>&1)
case $record in
    *"job history"*) echo "status.sh needs the PBS server setting job_history_enable: $record" >&2; exit 1 ;;
    *"Unknown Job Id"*) echo failed ;;
    *"job_state = F"*"Exit_status = 0"*) echo success ;;
    *"job_state = F"*) echo failed ;;
    *) echo running ;;
esac
