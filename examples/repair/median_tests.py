"""The tests for job.toml. What they print goes to the editor.

The draft runs in a process of its own. Imported here, it could end the tests early with status 0, and pass.
"""

import json
import subprocess
import sys

CASES = [([7], 7), ([9, 1, 5], 5), ([1, 2, 3, 4], 2.5), ([10, 0], 5)]


def answer(numbers):
    code = f"import json, median; print(); print(json.dumps(median.median({numbers})))"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    try:
        return json.loads(ran.stdout.splitlines()[-1])
    except (IndexError, ValueError):
        sys.exit(f"median({numbers}) gave no answer\n{ran.stderr}")


wrong = [f"median({given}) gave {got}, not {want}" for given, want in CASES if (got := answer(given)) != want]
if wrong:
    sys.exit("\n".join(wrong))
