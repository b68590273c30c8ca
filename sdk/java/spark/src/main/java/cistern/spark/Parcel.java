package cistern.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import org.apache.commons.lang3.SerializationUtils;

/**
 * Objects as the bytes of an RDD's element, which Spark may be set to send by Kryo: that cannot
 * make records.
 */
final class Parcel {
  private Parcel() {}

  static byte[] pack(Serializable contents) {
    return SerializationUtils.serialize(contents);
  }

  static <T> T unpack(byte[] parcel, Class<T> type) throws IOException, ClassNotFoundException {
    // Made here, the stream finds classes where this one is, and not only among Spark's own.
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(parcel))) {
      return type.cast(in.readObject());
    }
  }
}
