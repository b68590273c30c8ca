package cistern.spark;

import static cistern.spark.Sparks.SPARK;

import cistern.testing.Kafka;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/** A Kafka topic of messages whose key and value are numbers, as text. */
record Topic(String name) {
  /** Those with one key go to one partition, in order. */
  void send(List<Map.Entry<Long, Long>> messages) {
    List<Row> rows =
        messages.stream().map(m -> RowFactory.create("" + m.getKey(), "" + m.getValue())).toList();
    SPARK
        .createDataFrame(rows, new StructType().add("key", "string").add("value", "string"))
        .coalesce(1)
        .write()
        .format("kafka")
        .option("kafka.bootstrap.servers", Kafka.address())
        .option("topic", name)
        .save();
  }

  Dataset<Row> read() {
    return parsed(
        SPARK
            .read()
            .format("kafka")
            .option("kafka.bootstrap.servers", Kafka.address())
            .option("subscribe", name)
            .load());
  }

  Dataset<Row> stream() {
    return parsed(
        SPARK
            .readStream()
            .format("kafka")
            .option("kafka.bootstrap.servers", Kafka.address())
            .option("subscribe", name)
            .option("startingOffsets", "earliest")
            .load());
  }

  private static Dataset<Row> parsed(Dataset<Row> messages) {
    return messages.selectExpr("bigint(string(key)) AS id", "bigint(string(value)) AS n");
  }
}
