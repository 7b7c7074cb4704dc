"""The Python API, blocking. `redraft.aio` has the same calls for `await`."""

from redraft import handles
from redraft.batches import batching
from redraft.calibrations import calibrating
from redraft.gates import checking
from redraft.races import racing
from redraft.reports import comparing, writing
from redraft.reviews import returning
from redraft.runs import refining
from redraft.stored import deleting, listing, opening
from redraft.system.threads import blocking

refine = blocking(refining.refine)
start = handles.start
open = handles.open_run
batch = blocking(batching.batch)
review = blocking(returning.review)
check = blocking(checking.check)
race = blocking(racing.race)
calibrate = blocking(calibrating.calibrate)
show = blocking(opening.show)
resume = blocking(opening.resume)
steer = blocking(opening.steer)
accept = blocking(opening.accept)
stop = blocking(opening.stop)
load_batch = blocking(opening.load_batch)
load_race = blocking(opening.load_race)
export = blocking(opening.export)
list_runs = blocking(listing.list_runs)
delete = blocking(deleting.delete)
report = blocking(writing.report)
compare = blocking(comparing.compare)
