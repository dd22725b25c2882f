"""`make bench`, or for a part of it `make bench ARGS="newest --rounds 3"`."""

import argparse

from bench import (
    formats,
    freshness,
    keyed,
    kinesis_read,
    landing,
    nats_read,
    newest,
    pages,
    pulsar_read,
    read,
    rivals,
    scaling,
    search,
    shapes,
    startup,
    viewers,
    watching,
    write,
)
from bench.harness import Settings

SUITES = {
    "read": read.run,
    "longer": read.run_longer,
    "shapes": shapes.run,
    "startup": startup.run,
    "newest": newest.run,
    "search": search.run,
    "write": write.run,
    "avro": formats.run_avro,
    "protobuf": formats.run_protobuf,
    "kinesis": kinesis_read.run,
    "nats": nats_read.run,
    "pulsar": pulsar_read.run,
    "land": landing.run,
    "spark": landing.run_spark,
    "frameworks": rivals.run_frameworks,
    "kcat": rivals.run_kcat,
    "scaling": scaling.run,
    "publisher": landing.run_publisher,
    "upsert": keyed.run_upserts,
    "keys": keyed.run_commits,
    "freshness": freshness.run,
    "ingest": watching.run_ingest,
    "window": watching.run_window,
    "delay": watching.run_delay,
    "viewers": viewers.run,
    "pages": pages.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITES, help="all of them by default")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--seconds",
        type=float,
        default=600,
        help="how long freshness and pages run; delay takes at most 60, a turn of viewers 15",
    )
    given = parser.parse_args()
    for name in given.suites or SUITES:
        SUITES[name](Settings(given.messages, given.rounds, given.seconds))


if __name__ == "__main__":
    main()
