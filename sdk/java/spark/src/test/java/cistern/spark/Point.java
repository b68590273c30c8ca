package cistern.spark;

import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.SQLUserDefinedType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/** A user-defined type, which Spark's generated code needs to be public. */
@SQLUserDefinedType(udt = Point.Type.class)
public record Point(double x, double y) implements Serializable {
  static Dataset<Row> frame(SparkSession spark, Point point) {
    return spark.createDataFrame(
        List.of(RowFactory.create(0, point)),
        new StructType().add("id", DataTypes.IntegerType).add("point", new Type()));
  }

  /** Holds a point as an array that has no nulls, as Spark ML does a vector. */
  public static final class Type extends UserDefinedType<Point> {
    private static final long serialVersionUID = 1;

    @Override
    public DataType sqlType() {
      return DataTypes.createArrayType(DataTypes.DoubleType, false);
    }

    @Override
    public Object serialize(Point point) {
      return ArrayData.toArrayData(new double[] {point.x, point.y});
    }

    @Override
    public Point deserialize(Object array) {
      return new Point(((ArrayData) array).getDouble(0), ((ArrayData) array).getDouble(1));
    }

    @Override
    public Class<Point> userClass() {
      return Point.class;
    }
  }
}
