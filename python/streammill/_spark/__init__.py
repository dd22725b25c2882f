"""What `streammill.spark` runs in Spark's processes. Only this package imports pyspark."""
