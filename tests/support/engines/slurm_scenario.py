"""Four shards on Slurm, one of them killed. It runs beside the cluster, in the board's folder."""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support.api import ScriptedApi, number_of, two_in_three

STALLS_AT = 14  # in the share of shard 2


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, output_of("squeue")
        time.sleep(0.2)


def schedule_at_once():
    """Slurm would gather jobs for seconds before it starts any."""
    with Path(os.environ["SLURM_CONF"]).open("a") as settings:
        settings.write("SchedulerParameters=batch_sched_delay=0,sched_interval=1\n")
    output_of("scontrol", "reconfigure")


def main(model):
    schedule_at_once()
    api, seen = ScriptedApi(), {}

    async def stalling(call):
        if number_of(call) == STALLS_AT and "stalled" not in seen:
            seen["stalled"] = True
            await asyncio.sleep(600)
        return two_in_three(call)

    api.models[model] = stalling
    config = Path("evalsite.toml")
    config.write_text(config.read_text().replace(sys.argv[2], api.url))
    output_of("./slurm.sh", "submit", "4", "-m", model)
    (folder,) = Path("shards").iterdir()
    wait_until(lambda: "stalled" in seen)
    (job,) = (j for j in output_of("squeue", "-h", "-r", "-o", "%i").split() if j.endswith("_2"))
    output_of("scancel", "--full", "--signal=KILL", job)
    wait_until(lambda: not output_of("squeue", "-h"))
    seen["first report"] = (folder / "merge.log").read_text()
    seen["asked at first"] = [number_of(call) for call in api.calls]
    api.calls.clear()
    seen["resubmitted"] = output_of("bash", "-c", seen["first report"].splitlines()[-1])
    wait_until(lambda: not output_of("squeue", "-h"))
    seen["last report"] = (folder / "merge.log").read_text().removeprefix(seen["first report"])
    seen["asked again"] = [number_of(call) for call in api.calls]
    print(json.dumps(seen))
    api.close()


if __name__ == "__main__":
    main(sys.argv[1])
