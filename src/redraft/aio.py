"""The Python API, for `await`. Concurrent calls share one connection and one worker."""

from redraft.batches import running
from redraft.batches import stored as stored_batches
from redraft.client import calibrate as calibrating
from redraft.client import deleting, races, runs, steering, stored
from redraft.reports import writing
from redraft.system.threads import awaitable

refine = awaitable(runs.refine)
resume = awaitable(runs.resume)
show = awaitable(stored.show)
list_runs = awaitable(stored.list_runs)
delete = awaitable(deleting.delete)
steer = awaitable(steering.steer)
accept = awaitable(steering.accept)
stop = awaitable(steering.stop)
batch = awaitable(running.batch)
load_batch = awaitable(stored_batches.load_batch)
race = awaitable(races.race)
load_race = awaitable(races.load_race)
calibrate = awaitable(calibrating.calibrate)
report = awaitable(writing.report)
