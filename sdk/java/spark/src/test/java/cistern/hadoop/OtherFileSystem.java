package cistern.hadoop;

import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;

/** Hadoop's local file system as other://, so that it is one of those that can only stage. */
final class OtherFileSystem extends RawLocalFileSystem {
  static Configuration configuration() {
    Configuration conf = new Configuration();
    conf.set("fs.other.impl", OtherFileSystem.class.getName());
    return conf;
  }

  @Override
  public URI getUri() {
    return URI.create("other:///");
  }
}
