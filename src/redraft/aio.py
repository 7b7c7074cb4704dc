"""The Python API, for `await`. Concurrent calls share one connection and one worker."""

from redraft import handles
from redraft.batches import batching
from redraft.calibrations import calibrating
from redraft.client import workers
from redraft.gates import checking
from redraft.races import racing
from redraft.reports import comparing, writing
from redraft.reviews import returning
from redraft.runs import refining
from redraft.stored import deleting, listing, opening
from redraft.system.threads import awaitable

refine = awaitable(refining.refine)
start = handles.start_async
open = handles.open_async
worker = workers.standing_worker
batch = awaitable(batching.batch)
review = awaitable(returning.review)
check = awaitable(checking.check)
race = awaitable(racing.race)
calibrate = awaitable(calibrating.calibrate)
show = awaitable(opening.show)
resume = awaitable(opening.resume)
steer = awaitable(opening.steer)
accept = awaitable(opening.accept)
stop = awaitable(opening.stop)
load_batch = awaitable(opening.load_batch)
load_race = awaitable(opening.load_race)
export = awaitable(opening.export)
list_runs = awaitable(listing.list_runs)
delete = awaitable(deleting.delete)
report = awaitable(writing.report)
compare = awaitable(comparing.compare)
