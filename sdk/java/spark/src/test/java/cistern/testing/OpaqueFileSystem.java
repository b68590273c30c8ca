package cistern.testing;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;

/**
 * Reaches a {@link Bucket} as a vendor's file system might: it is not S3A, and has credentials that
 * the fs.s3a settings do not show.
 */
public class OpaqueFileSystem extends FilterFileSystem {
  private static final String HIDDEN = "opaque.";

  private Configuration given = new Configuration(false);

  /** Settings in which a subclass serves s3://, with the bucket's keys hidden. */
  public static Configuration serving(Bucket bucket, Class<? extends OpaqueFileSystem> type) {
    Configuration conf = new Configuration();
    conf.set("fs.s3.impl", type.getName());
    conf.setBoolean("fs.s3.impl.disable.cache", true);
    bucket.settings().forEach((name, value) -> conf.set(HIDDEN + name, value));
    return conf;
  }

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    given = conf;
    Configuration own = new Configuration();
    own.set("fs.s3.impl", "org.apache.hadoop.fs.s3a.S3AFileSystem");
    conf.getPropsWithPrefix(HIDDEN).forEach(own::set);
    fs = FileSystem.newInstance(uri, own);
  }

  @Override
  public Configuration getConf() {
    return given;
  }
}
