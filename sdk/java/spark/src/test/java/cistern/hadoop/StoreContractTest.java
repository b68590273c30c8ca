package cistern.hadoop;

import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.MinIo;
import cistern.testing.StoreContract;
import cistern.testing.SwapContract;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** What {@link Store} promises, of each kind of store. */
@Tag("smoke")
class StoreContractTest {
  @TempDir Path directory;

  @Nested
  class InDirectory implements SwapContract {
    @Override
    public Store open(String table) {
      return HadoopStore.open(directory + "/" + table, new Configuration());
    }
  }

  @Nested
  class UnderS3a implements SwapContract {
    @Override
    public Store open(String table) {
      Bucket bucket = MinIo.newBucket();
      return HadoopStore.open(bucket.url(table), Stores.configure(bucket));
    }
  }

  @Nested
  class UnderAnotherFileSystem implements StoreContract {
    @Override
    public Store open(String table) {
      return HadoopStore.open(
          "other://" + directory + "/" + table, OtherFileSystem.configuration());
    }
  }
}
