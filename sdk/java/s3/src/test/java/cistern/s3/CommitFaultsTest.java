package cistern.s3;

import cistern.Store;
import cistern.testing.Bucket;
import cistern.testing.CommitFaults;

class CommitFaultsTest extends CommitFaults {
  @Override
  protected Store open(Bucket via) {
    return Stores.open(via);
  }
}
