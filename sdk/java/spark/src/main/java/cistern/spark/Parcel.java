package cistern.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import org.apache.commons.lang3.SerializationUtils;

/**
 * Objects as bytes, for an RDD or an accumulator. Spark may be set to use Kryo, which cannot make
 * records; and it reads what tasks send back without the jars that were added to a running session.
 */
final class Parcel {
  private Parcel() {}

  static byte[] pack(Serializable contents) {
    return SerializationUtils.serialize(contents);
  }

  static <T> T unpack(byte[] parcel, Class<T> type) {
    // Made here, the stream finds classes where this one is, and not only among Spark's own.
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(parcel))) {
      return type.cast(in.readObject());
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException(
          "the driver and the executors must have the same Cistern jar", e);
    }
  }
}
