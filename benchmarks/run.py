"""`dev.py bench [NAME…]` prints a line of a Markdown table for each job."""

import sys

from devtools import headless

from . import features, models, product

JOBS = {
    name: job
    for module in (features, models, product)
    for name, job in vars(module).items()
    if getattr(job, "__module__", "") == module.__name__ and name[0] != "_"
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"There is no job {', '.join(unknown)}. The jobs are: {', '.join(JOBS)}.")
    headless.start()
    print("| Job | FieldTraits | Peak memory | Peer | Faster | Target | Largest difference |\n" + "|---" * 7 + "|")
    for name in sys.argv[1:] or JOBS:
        JOBS[name]()
