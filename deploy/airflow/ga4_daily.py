"""An Airflow 3 DAG that builds on a day of the GA4 export once gapwatch says that it is complete."""

import pendulum
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.sdk import DAG

# The day before the run. The workers need gapwatch on their PATH, and GAPWATCH_CONFIG set.
DAY = "{{ macros.ds_add(ds, -1) }}"

with DAG("ga4_daily", schedule="0 12 * * *", start_date=pendulum.datetime(2026, 1, 1), catchup=False) as dag:
    gate = BashSensor(
        task_id="day_is_complete",
        bash_command=f"gapwatch gate acme --date {DAY}",
        # Pending is asked again. Damaged, which is 1, fails the task.
        retry_exit_code=3,
        mode="reschedule",
        poke_interval=30 * 60,
        timeout=3 * 24 * 3600,
    )
    build = BashOperator(task_id="build", bash_command=f"dbt build --vars '{{day: \"{DAY}\"}}'")
    gate >> build
