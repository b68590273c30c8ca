package cistern.write;

import cistern.CisternException;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Parallel;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.CommitLoop;
import cistern.internal.format.Crc;
import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Looks for a write's files before its range index is stored. Other machines may have written them,
 * and the same path need not be the same place there.
 */
final class WrittenFiles {
  /**
   * The most that a layer's roots may add up to, for its range index to carry them. Every reader
   * fetches and keeps them all, so they must cost much less than the round trip that they save.
   */
  private static final int ROOT_COPY_BYTES = 256 << 10;

  private WrittenFiles() {}

  /**
   * Reads each file's footer, which is written last and has the checksum that covers the rest. If
   * the roots are small, the same reads bring them too, so no task need send any.
   *
   * @return the range index, with any copies of its roots
   * @throws CisternException {@code CORRUPT} if a file is lost, or {@code CONFLICT} if the write
   *     has expired too, so that collection may have taken it
   */
  static RangeIndex check(Store store, RangeIndex index) {
    String writeId = index.write().writeId();
    long rootBytes = index.files().stream().mapToLong(file -> file.root().length()).sum();
    Map<String, byte[]> roots = new ConcurrentHashMap<>();
    Parallel.map(
        index.files(),
        file -> {
          int rootLength = rootBytes <= ROOT_COPY_BYTES ? file.root().length() : 0;
          byte[] end = new byte[rootLength + DataFile.FOOTER_BYTES];
          if (!readEnd(store, Names.inWrite(writeId, file.name()), file, end)
              || !isRight(file, end)) {
            throw lost(store, writeId, file);
          }
          if (rootLength > 0) {
            roots.put(file.name(), Arrays.copyOf(end, rootLength));
          }
          return file;
        });
    return index.withRootCopies(roots);
  }

  /** False if the file is missing or short. */
  private static boolean readEnd(Store store, String path, DataFile file, byte[] end) {
    try {
      store.read(path, file.size() - end.length, end);
      return true;
    } catch (NoSuchFileException | EOFException e) {
      return false;
    } catch (IOException e) {
      throw Errors.store("checking " + store + "/" + path, e);
    }
  }

  /** Whether the bytes are the file's footer, alone or after its root. */
  private static boolean isRight(DataFile file, byte[] end) {
    int footer = end.length - DataFile.FOOTER_BYTES;
    return Arrays.equals(Arrays.copyOfRange(end, footer, end.length), DataFile.footer(file.root()))
        && (footer == 0 || Crc.of(end, 0, footer) == file.root().crc());
  }

  private static CisternException lost(Store store, String writeId, DataFile file) {
    new Catalog(store)
        .head()
        .ifPresent(head -> CommitLoop.checkUnexpired(writeId, head.manifest()));
    return Errors.corrupt(
        "%s/%s was written, but from here it is missing or incomplete, so nothing was staged or"
            + " committed. Every machine of a write must see the same table: use S3, or a directory"
            + " that they all mount",
        store, Names.inWrite(writeId, file.name()));
  }
}
