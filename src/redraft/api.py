"""The Python API, blocking. `redraft.aio` has the same calls for `await`."""

from redraft.batches import running
from redraft.batches import stored as stored_batches
from redraft.client import calibrate as calibrating
from redraft.client import deleting, races, runs, steering, stored
from redraft.reports import writing
from redraft.system.threads import blocking

refine = blocking(runs.refine)
resume = blocking(runs.resume)
show = blocking(stored.show)
list_runs = blocking(stored.list_runs)
delete = blocking(deleting.delete)
steer = blocking(steering.steer)
accept = blocking(steering.accept)
stop = blocking(steering.stop)
batch = blocking(running.batch)
load_batch = blocking(stored_batches.load_batch)
race = blocking(races.race)
load_race = blocking(races.load_race)
calibrate = blocking(calibrating.calibrate)
report = blocking(writing.report)
