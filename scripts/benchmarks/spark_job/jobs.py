"""The jobs as Spark's DataFrame API has them, which runs them wholly in the JVM.  Usage: JOB REDUCES OUT IN..."""

import sys
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession
from pyspark.sql import functions as f


def count(spark: SparkSession, output: str, text: str, combine: bool = True) -> None:
    words = spark.read.text(text).select(f.explode(f.split("value", " ")).alias("word"))
    counts = (words if combine else words.repartition("word")).groupBy("word").count()
    counts.sortWithinPartitions("word").write.csv(output, sep="\t")


def count_without_combiner(spark: SparkSession, output: str, text: str) -> None:
    count(spark, output, text, combine=False)


def count_at_once(spark: SparkSession, output: str, text: str, jobs: str) -> None:
    with ThreadPoolExecutor(int(jobs)) as threads:
        list(threads.map(lambda job: count(spark, f"{output}/{job}", text), range(int(jobs))))


def sort(spark: SparkSession, output: str, rows: str) -> None:
    spark.read.parquet(rows).orderBy("key").write.parquet(output, compression="none")


def join(spark: SparkSession, output: str, users: str, orders: str) -> None:
    names = spark.read.csv(users, "user LONG, name STRING")
    lines = spark.read.text(orders).select(f.split("value", ",", 3).alias("columns"))
    number, user, details = (lines["columns"][index] for index in range(3))
    rows = lines.select(user.cast("long").alias("user"), number.cast("long").alias("order"), details.alias("details"))
    joined = rows.join(names, "user").select("user", "name", "order", "details")
    joined.repartition("user").sortWithinPartitions("user", "order").write.csv(output, sep="\t")


def main(job: str, reduces: str, *paths: str) -> None:
    spark = SparkSession.builder.config("spark.sql.shuffle.partitions", reduces).getOrCreate()
    globals()[job](spark, *paths)


main(*sys.argv[1:])
