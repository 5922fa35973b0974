"""What HTTP adds to a phrase, and the server under 32 clients. Run it on an idle Linux machine.

It exits with 1 if a condition is missed.
"""

import argparse
import os
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from common import memory_mib, print_table, serving

import deixis
from deixis.datasets import read_examples

CLIENTS = 32
UPLOADERS = 20  # more than the queue holds. Each asks one phrase between uploads, and the others a hundred.
CACHE_MIB = 8  # small, so that it is full, and dropping scenes, for most of the run
MOST_ADDED_MS = 5
MOST_GROWTH_MIB = 10  # what about sixty leaked scenes would take
MOST_SHARE_OF_AN_UPLOAD = 0.25  # in one queue with the uploads, a phrase would take as long as they do


class Client:
    """Keeps the time and the outcome of each request."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False)  # plain HTTP, on loopback
        self.ms, self.outcomes = defaultdict(list), Counter()

    def upload(self, photo):
        """The scene's URL, or None after waiting as a busy server asked."""
        response = self._post("upload", "/api/scenes", files={"photo": (photo.name, photo.read_bytes())})
        time.sleep(float(response.headers.get("Retry-After", 0)))
        return response.headers.get("Location")

    def find(self, scene, text):
        """None if the scene has expired."""
        response = self._post("phrase", f"{scene}/find", json={"text": text, "closest": True})
        return response.json() if response.is_success else None

    def _post(self, kind, url, **content):
        start = time.perf_counter()
        response = self.http.post(url, **content)
        if response.is_success:
            self.ms[kind].append(1000 * (time.perf_counter() - start))
        status = response.status_code
        is_busy, has_expired = status == 503 and "Retry-After" in response.headers, (kind, status) == ("phrase", 404)
        self.outcomes[
            "busy" if is_busy else "expired" if has_expired else kind if response.is_success else "fault"
        ] += 1
        return response


def one_client(url, texts, threads):
    """Asks each phrase both ways, in turn. Gives the times of each way, and the answers over HTTP."""
    model, client, direct, answers = deixis.load(threads=threads), Client(url), [], {}
    for photo, phrases in texts.items():
        scene, uploaded = model.see(photo), client.upload(photo)
        for text in phrases:
            start = time.perf_counter()
            answer = model.find(scene, text)
            direct.append(1000 * (time.perf_counter() - start))
            answers[photo, text] = client.find(uploaded, text)
            assert answers[photo, text]["matches"] == answer.to_dict()["matches"], (photo, text)
    return direct, client.ms["phrase"], answers


def keep_asking(client, number, texts, expected, deadline, photo, scene):
    """A client whose upload is turned away goes on with the scene that it has."""
    choose, phrases = random.Random(number).choice, 1 if number < UPLOADERS else 100
    while time.monotonic() < deadline:
        for _ in range(phrases):
            answer = client.find(scene, text := choose(texts[photo]))
            client.outcomes["differs"] += answer is not None and answer != expected[photo, text]
            if answer is None or time.monotonic() > deadline:
                break
        if time.monotonic() < deadline and (uploaded := client.upload(other := choose(list(texts)))):
            photo, scene = other, uploaded


def many_clients(url, pid, texts, expected, seconds):
    clients, first = [Client(url) for _ in range(CLIENTS)], next(iter(texts))
    scene = Client(url).upload(first)  # so that phrases are asked from the start
    deadline, memory, ms, outcomes = time.monotonic() + seconds, [], defaultdict(list), Counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        running = [
            pool.submit(keep_asking, client, number, texts, expected, deadline, first, scene)
            for number, client in enumerate(clients)
        ]
        while time.monotonic() < deadline:
            memory.append(memory_mib(pid))
            time.sleep(0.25)
    for client, finished in zip(clients, running, strict=True):
        finished.result()  # a dropped connection or a timeout ends the benchmark here
        outcomes += client.outcomes
        for kind, times in client.ms.items():
            ms[kind] += times
    return ms, outcomes, [float(np.median(quarter)) for quarter in np.array_split(memory, 4)]


def photos_and_texts(data, photos):
    texts = defaultdict(dict)
    for row in read_examples(data / "refcoco/val.jsonl"):
        if any(map(str.isalpha, row.text)):
            texts[row.image][row.text] = None
    chosen = random.Random(0).sample(sorted(photo for photo in texts if len(texts[photo]) >= 10), photos)
    return {photo: list(texts[photo])[:10] for photo in chosen}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with refcoco/")
    parser.add_argument("--photos", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    texts = photos_and_texts(options.data, options.photos)
    with serving("--threads", options.threads, "--cache-mib", CACHE_MIB) as (url, pid):
        direct, served, expected = one_client(url, texts, options.threads)
        ms, outcomes, memory = many_clients(url, pid, texts, expected, options.seconds)
        peak = memory_mib(pid, "VmHWM")

    times = {
        "a further phrase, in Python": direct,
        "a further phrase, over HTTP": served,
        f"a phrase, among {CLIENTS} clients": ms["phrase"],
        f"an upload, among {CLIENTS} clients": ms["upload"],
    }
    rows = [[name, len(each), *map(float, np.percentile(each, [50, 95]))] for name, each in times.items()]
    print_table(f"{options.threads} threads", ["", "count", "median ms", "95th percentile"], rows)
    print(
        f"\nIn {options.seconds:g} s: {outcomes['busy']} times 503 with Retry-After, {outcomes['expired']} expired ids."
    )
    print(f"Memory in each quarter: {', '.join(f'{each:.0f}' for each in memory)} MiB; at its peak {peak:.0f} MiB.")

    share = np.percentile(ms["phrase"], 95) / np.median(ms["upload"])
    conditions = [
        ("ms that HTTP adds to a phrase, median", float(np.median(np.subtract(served, direct))), MOST_ADDED_MS),
        ("errors other than those two", outcomes["fault"], 0),
        ("answers unlike the single client's", outcomes["differs"], 0),
        ("MiB of growth from the second quarter to the last", memory[3] - memory[1], MOST_GROWTH_MIB),
        ("a phrase's 95th percentile, in % of an upload's median", 100 * float(share), 100 * MOST_SHARE_OF_AN_UPLOAD),
    ]
    verdicts = [[*each, "met" if each[1] <= each[2] else "MISSED"] for each in conditions]
    print_table("Conditions", ["", "measured", "at most", ""], verdicts)
    sys.exit(any(each[-1] != "met" for each in verdicts))


if __name__ == "__main__":
    main()
