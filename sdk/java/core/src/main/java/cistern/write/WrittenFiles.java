package cistern.write;

import cistern.CisternException;
import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.Parallel;
import cistern.internal.catalog.Catalog;
import cistern.internal.catalog.CommitLoop;
import cistern.internal.format.DataFile;
import cistern.internal.format.Names;
import cistern.internal.format.RangeIndex;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Arrays;

/**
 * Looks for a write's files before its range index is stored. Other machines may have written them,
 * and the same path need not be the same place there.
 */
final class WrittenFiles {
  private WrittenFiles() {}

  /**
   * Reads each file's footer, which is written last and has the checksum that covers the rest.
   *
   * @throws CisternException {@code CORRUPT} if a file is lost, or {@code CONFLICT} if the write
   *     has expired too, so that collection may have taken it
   */
  static void check(Store store, RangeIndex index) {
    String writeId = index.write().writeId();
    Parallel.map(
        index.files(),
        file -> {
          if (!isWhole(store, Names.inWrite(writeId, file.name()), file)) {
            throw lost(store, writeId, file);
          }
          return file;
        });
  }

  private static boolean isWhole(Store store, String path, DataFile file) {
    byte[] footer = new byte[DataFile.FOOTER_BYTES];
    try {
      store.read(path, file.size() - footer.length, footer);
    } catch (NoSuchFileException | EOFException e) {
      return false;
    } catch (IOException e) {
      throw Errors.store("checking " + store + "/" + path, e);
    }
    return Arrays.equals(footer, DataFile.footer(file.root()));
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
