package cistern.s3;

import cistern.Store;
import cistern.s3.internal.Encryption;
import cistern.s3.internal.Retries;
import cistern.s3.internal.S3Objects;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.s3.S3Client;

/** A table's objects, through an S3 client that it does not own. */
final class ClientStore implements Store {
  private final S3Client client;
  private final Location table;
  private final Reads reads;
  private final KeptEncryption kept = new KeptEncryption();
  private volatile boolean probed;

  ClientStore(S3Client client, Location table) {
    this.client = client;
    this.table = table;
    reads = new Reads(client, table);
  }

  /** The object is read whole, so that a fault in its body can be retried. */
  @Override
  public InputStream open(String name) throws IOException {
    return new ByteArrayInputStream(load(name));
  }

  @Override
  public void read(String name, long offset, byte[] into) throws IOException {
    reads.range(name, offset, into);
  }

  @Override
  public Upload create(String name) throws IOException {
    return new PartUpload(new NewObject(client, table, name, encryption()));
  }

  @Override
  public void delete(String name) throws IOException {
    objects(Encryption.NONE).delete(table.key(name));
  }

  @Override
  public void checkSwap() throws IOException {
    if (!probed) {
      objects(encryption()).probe(this, table::key, name -> {});
      probed = true;
    }
  }

  @Override
  public boolean swapPointer(byte @Nullable [] expected, byte[] replacement) throws IOException {
    Encryption encryption;
    try {
      checkSwap();
      // A swap takes the encryption of the very pointer that it replaces.
      encryption = expected == null ? encryption() : Encryption.NONE;
    } catch (IOException e) {
      throw new UnchangedException(e.getMessage(), e);
    }
    return objects(encryption).swap(table.key(POINTER), expected, replacement);
  }

  @Override
  public String toString() {
    return table.toString();
  }

  private byte[] load(String name) throws IOException {
    try {
      Reads.Loaded object = reads.whole(name);
      kept.note(name, object.encryption());
      return object.bytes();
    } catch (NoSuchFileException e) {
      kept.note(name, null);
      throw e;
    }
  }

  private Encryption encryption() throws IOException {
    if (kept.get().isEmpty()) {
      try {
        load(POINTER);
      } catch (NoSuchFileException e) {
        // There is no table yet.
      }
    }
    return kept.get().orElseThrow();
  }

  private S3Objects objects(Encryption encryption) {
    return new S3Objects(client, table.bucket(), null, encryption, Retries.WRITES);
  }
}
