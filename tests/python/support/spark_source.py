"""Calls the Spark data source as Spark does, pickling between each step, but without a JVM."""

import json
import pickle

import pyarrow as pa


def _sent(value):
    return pickle.loads(pickle.dumps(value))


class Load:
    """What `load()` gives. `columns` stands for the reader's `.schema(…)`."""

    def __init__(self, topic, columns_given=None, /, profile="broker", **options):
        from streammill._spark.source import Source

        options |= {"profile": profile, "topic": topic}
        source = Source({name: str(value) for name, value in options.items()})
        self.schema = columns_given or source.schema()
        self.source = _sent(source)

    def run(self, reader, tasks):
        """The tasks' rows, once they are seen to have the types that Spark was promised."""
        from pyspark.sql.pandas.types import to_arrow_schema

        promised = to_arrow_schema(self.schema)
        batches = [batch for task in tasks for batch in _sent(reader).read(_sent(task))]
        for batch in batches:
            batch.validate(full=True)
            assert batch.schema.equals(promised)
        return pa.Table.from_batches(batches, promised)

    def plan(self):
        reader = self.source.reader(self.schema)
        return reader, reader.partitions()

    def rows(self):
        return self.run(*self.plan())


class Query:
    """A streaming query. `log` is its checkpoint's offsets, and may be an earlier query's."""

    def __init__(self, load, log=None):
        self.load = load
        self.log = [] if log is None else log
        self.reader = _sent(load.source).streamReader(load.schema)
        self._for_tasks = _sent(self.reader)
        if self.log:
            assert self.reader.partitions(json.loads(self.log[-1]), json.loads(self.log[-1])) == []

    def step(self):
        """The next micro-batch's rows, or None if Spark would run none."""
        end = json.dumps(self.reader.latestOffset())
        if self.log and self.log[-1] == end:
            return None
        self.log.append(end)
        return self.replay()

    def replay(self):
        """The last micro-batch, as after a crash that came before its commit."""
        start = json.loads(self.log[-2]) if len(self.log) > 1 else self.reader.initialOffset()
        tasks = self.reader.partitions(start, json.loads(self.log[-1]))
        return self.load.run(self._for_tasks, tasks)
