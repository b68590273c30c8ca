package cistern.hadoop;

import cistern.Store;
import cistern.testing.Bucket;
import org.apache.hadoop.conf.Configuration;

/** Opens stores through S3A. */
public final class Stores {
  private Stores() {}

  /** The bucket's table "t", with changes to its settings: see {@link #configure}. */
  static Store open(Bucket bucket, String... changes) {
    return HadoopStore.open(bucket.url("t"), configure(bucket, changes));
  }

  /** Each change is NAME=VALUE, or NAME to unset it, without the prefix "fs.s3a.". */
  public static Configuration configure(Bucket bucket, String... changes) {
    Configuration conf = new Configuration();
    bucket.settings().forEach(conf::set);
    for (String change : changes) {
      String[] parts = ("fs.s3a." + change).split("=", 2);
      if (parts.length == 1) {
        conf.unset(parts[0]);
      } else {
        conf.set(parts[0], parts[1]);
      }
    }
    return conf;
  }
}
