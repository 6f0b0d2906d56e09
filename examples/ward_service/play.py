"""Start the service on a synthetic ward, and send it rows until Ctrl-C. `make serve` runs this.

Further arguments, such as `--port 8001`, go to `online-poss serve`. `post` shows how a client
should send: with a key of its own for each request, and the same key for each retry.
"""

import itertools
import json
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid

from online_poss.datasets import Ward

FLAGS = "--target intensive_care --patient patient --time hour --risk 0.2 --positive true"
BEDS = 20
HISTORY = 24  # thousands of rows that are sent first, so that the model has met 1,000 stays
HOUR = 3.0  # seconds in which an hour of the ward passes
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # the service is local


def post(address, rows):
    """Send rows until the service has them, and return their answers."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    request = urllib.request.Request(f"{address}/events", json.dumps(rows).encode(), headers)
    for pause in (0.1, 0.5, 2, 5, 10):
        try:
            with DIRECT.open(request, timeout=60) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code not in (408, 409, 503):  # the same request would be refused again
                raise
        except OSError:  # the service is down, or the reply was lost
            pass
        time.sleep(pause)
    raise SystemExit("the service does not answer")


def play(address):
    rows = (x | {"intensive_care": y} for x, y in Ward(n_stays=None, beds=BEDS, seed=1))
    print(f"The synthetic ward is at {address}. Ctrl-C ends it.", flush=True)
    for _ in range(HISTORY):
        post(address, list(itertools.islice(rows, 1_000)))
    for row in rows:
        post(address, [row])
        time.sleep(HOUR / BEDS)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service stops too
    command = [sys.executable, "-m", "online_poss", "serve", *FLAGS.split(), *sys.argv[1:]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            for line in service.stderr:
                if line.startswith("listening on "):
                    play(line.split()[-1])
                print(line, end="", file=sys.stderr)
            sys.exit("the service did not start")
        except KeyboardInterrupt:
            pass
        finally:
            service.terminate()
