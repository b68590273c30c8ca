package cistern.spark;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.CollectionAccumulator;

/**
 * What a job's tasks tell the driver. Unlike the job's result, it is there after a failure too. In
 * a job's final stage, Spark takes the reports of only one attempt at each task.
 */
final class Reports<T extends Serializable> implements Serializable {
  private static final long serialVersionUID = 1;

  private final Class<T> type;
  private final CollectionAccumulator<byte[]> parcels;

  Reports(SparkSession spark, Class<T> type) {
    this.type = type;
    parcels = spark.sparkContext().collectionAccumulator();
  }

  /** In a task. */
  void send(T report) {
    parcels.add(Parcel.pack(report));
  }

  /** On the driver: the reports so far, oldest first. */
  List<T> received() {
    return parcels.value().stream().map(parcel -> Parcel.unpack(parcel, type)).toList();
  }
}
