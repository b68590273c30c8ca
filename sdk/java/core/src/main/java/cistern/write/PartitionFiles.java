package cistern.write;

import cistern.Store;
import cistern.internal.Errors;
import cistern.internal.catalog.Catalog;
import cistern.internal.format.BlockCutter;
import cistern.internal.format.DataFile;
import cistern.internal.format.FileBuilder;
import cistern.internal.format.Names;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends a partition's blocks to the store, and starts a new file whenever one is full. */
final class PartitionFiles {
  private record OpenFile(String name, Store.Upload upload, FileBuilder builder) {}

  private static final class Unstored implements Store.Upload {
    @Override
    public void write(byte[] bytes, int offset, int length) {}

    @Override
    public void finish() {}

    @Override
    public void close() {}
  }

  private final Plan plan;
  private final @Nullable Store store;
  private final int partition;
  private final List<String> started = new ArrayList<>();
  private final List<DataFile> finished = new ArrayList<>();
  private @Nullable OpenFile open;

  /** With no store it only finds out what the files would be. */
  PartitionFiles(Plan plan, @Nullable Store store, int partition) {
    this.plan = plan;
    this.store = store;
    this.partition = partition;
  }

  void add(BlockCutter.Cut block) {
    try {
      if (open == null) {
        String name = Names.newDataFile(partition);
        started.add(Names.inWrite(plan.writeId, name));
        Store.Upload upload =
            store == null ? new Unstored() : store.create(Names.inWrite(plan.writeId, name));
        RowCheck rows = plan.check();
        open =
            new OpenFile(
                name,
                upload,
                new FileBuilder(
                    rows.shape, rows.keys, plan.layout.blockSize(), block.first(), upload::write));
      }
      open.builder.add(block);
      if (open.builder.isFull(plan.fileSize)) {
        finish();
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Ends the open file, and returns all that there are so far. */
  List<DataFile> finish() {
    if (open != null) {
      try {
        finished.add(open.builder.finish(open.name, partition));
        open.upload.finish();
        open.upload.close();
      } catch (IOException e) {
        throw failure(e);
      }
      open = null;
    }
    return finished;
  }

  void discard() {
    try {
      if (open != null) {
        open.upload.close();
      }
    } catch (IOException e) {
      // Nothing refers to the file, so what cannot be removed now is left to collection.
    }
    open = null;
    if (store != null) {
      new Catalog(store).discard(List.copyOf(started));
    }
    started.clear();
  }

  private RuntimeException failure(IOException cause) {
    return Errors.store("writing " + store + "/" + started.get(started.size() - 1), cause);
  }
}
